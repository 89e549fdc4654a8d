"""Plans a trip with a customer, within their budget."""

from pathlib import Path

import anthropic

MODEL = "claude-sonnet-4-6"
INSTRUCTIONS = "You plan hiking trips and the gear for them.\n\n" + Path(__file__).with_name("handbook.md").read_text()


def block(text, cached=False):
    return {"type": "text", "text": text} | ({"cache_control": {"type": "ephemeral"}} if cached else {})


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, question, budget):
        status = f"Budget left: {budget} euros."
        latest = {"role": "user", "content": [block(question), block(status, cached=True)]}
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            system=[block(INSTRUCTIONS, cached=True)],
            messages=[*self.history, latest],
        )
        answer = reply.content[0].text
        self.history += [{"role": "user", "content": [block(question)]}, {"role": "assistant", "content": answer}]
        return answer


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(input("> "), input("Budget: ")))
