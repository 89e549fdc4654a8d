// A middleware that sends each call to Prefix Inspector. See docs/sending.md#typescript.
import type { Middleware } from "@anthropic-ai/sdk";

export function capture(server: string, token: string, labels: Record<string, string>): Middleware {
  let sending = 0, dropped = 0;

  async function send(call: object, body: unknown, answer: Uint8Array[]) {
    if (sending >= 50) return void dropped++;
    const lost = dropped;
    sending++, (dropped = 0);
    try {
      const request = JSON.parse(body as string);
      for (const mcp of request.mcp_servers ?? []) delete mcp.authorization_token;
      const receipt = await fetch(`${server}/v1/calls`, {
        method: "POST",
        headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/x-ndjson", "X-Prefix-Dropped": `${lost}` },
        body: JSON.stringify({ ...call, labels, request, response: Buffer.concat(answer).toString() }),
        signal: AbortSignal.timeout(5000),
      });
      await receipt.arrayBuffer();
      if (!receipt.ok) dropped += lost + 1;
    } catch {
      dropped += lost + 1;
    } finally {
      sending--;
    }
  }

  return async (request, next) => {
    const { origin, pathname } = new URL(request.url), started = new Date();
    const response = await next(request);
    if (!pathname.endsWith("/v1/messages") || !response.body) return response;
    const call = {
      timestamp: started,
      first_byte_ms: Date.now() - +started,
      url: origin + pathname,
      headers: Object.fromEntries([...request.headers].filter(([name]) => /^anthropic-(version|beta)$/.test(name))),
      status: response.status,
      request_id: response.headers.get("request-id"),
    };
    const answer: Uint8Array[] = [];
    const copy = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, onward) {
        answer.push(chunk);
        onward.enqueue(chunk);
      },
    });
    const end = () => send({ ...call, duration_ms: Date.now() - +started }, request.body, answer);
    response.body.pipeTo(copy.writable).then(end, end);
    return Object.defineProperty(new Response(copy.readable, response), "url", { value: response.url });
  };
}
