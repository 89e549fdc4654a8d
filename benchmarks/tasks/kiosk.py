"""The screen at the shop's entrance. Each visitor gets a new chat."""

from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You greet the visitors of an outdoor shop.\n\n" + Path(__file__).with_name("handbook.md").read_text()
GOODBYE = ("bye", "thanks")


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, question):
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(model=MODEL, max_tokens=600, system=INSTRUCTIONS, messages=self.history)
        self.history.append({"role": "assistant", "content": reply.content[0].text})
        return reply.content[0].text


def serve(client):
    while True:
        chat = Chat(client)
        while (question := input("> ")).lower() not in GOODBYE:
            print(chat.ask(question))


if __name__ == "__main__":
    serve(anthropic.Anthropic())
