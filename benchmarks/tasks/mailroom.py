"""Drafts the answers in a thread of e-mails with a customer."""

from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You draft e-mails to a shop's customers.\n\n" + Path(__file__).with_name("handbook.md").read_text()


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, mail):
        body = "\n".join(line for line in mail.splitlines() if not line.startswith(">"))
        self.history.append({"role": "user", "content": body})
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": reply.content[0].text})
        return reply.content[0].text


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(Path(input("File: ")).read_text()))
