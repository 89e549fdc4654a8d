// An application. It follows the docs' lines that make `client`, and prints what each of its calls gave.

const ask = (content: string) => ({
  model: "claude-sonnet-4-6",
  max_tokens: 100,
  messages: [{ role: "user" as const, content }],
});
const failure = (error: unknown) => (error instanceof Anthropic.APIError ? error.status : "broken");

const plain = await client.messages.create(ask("plain")).withResponse();
const streamed = await client.messages.stream(ask("streamed")).finalText();
const retried = await client.messages.create(ask("retried"));
const refused = await client.messages.create(ask("refused")).catch(failure);
const cut = await client.messages.stream(ask("cut")).finalText().catch(() => "broken");
let left = "";
for await (const event of await client.messages.create({ ...ask("left"), stream: true })) {
  left = event.type;
  break;
}
const mcp_servers = [{ type: "url" as const, name: "crm", url: "http://127.0.0.1:1", authorization_token: "mcp-secret" }];
await client.beta.messages.create({ ...ask("beta"), mcp_servers, betas: ["mcp-client-2025-11-20"] });
await client.messages.countTokens({ model: "claude-sonnet-4-6", messages: ask("counted").messages });

const path = new URL(plain.response.url).pathname;
console.log(JSON.stringify([plain.data.content, path, streamed, retried.content, refused, cut, left]));
