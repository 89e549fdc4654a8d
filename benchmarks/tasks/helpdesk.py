"""The chat on the shop's help page."""

from datetime import datetime
from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
RETURNS, _, DELIVERY = Path(__file__).with_name("handbook.md").read_text().partition("# Part two")


def briefing(moment):
    return "\n".join(
        [
            "You answer customers of an outdoor shop. Be brief, and cite the rule that you rely on.",
            RETURNS,
            "Phone support is open from 8 to 18.",
            f"Current time: {moment:%Y-%m-%d %H:%M:%S}",
            "Offer a call back while it is closed.",
            DELIVERY,
        ]
    )


class Chat:
    def __init__(self, client, now=datetime.now):
        self.client, self.now = client, now
        self.history = []

    def ask(self, question):
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            system=[{"type": "text", "text": briefing(self.now()), "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": reply.content[0].text})
        return reply.content[0].text


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(input("> ")))
