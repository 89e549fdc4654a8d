"""Rehearses sales talks with new staff."""

from collections import deque
from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You play a customer, and then give advice.\n\n" + Path(__file__).with_name("handbook.md").read_text()
TURNS = 6


class Chat:
    def __init__(self, client):
        self.client = client
        self.turns = deque(maxlen=TURNS)

    def messages(self):
        for said, answer in self.turns:
            yield {"role": "user", "content": said}
            yield {"role": "assistant", "content": answer}

    def ask(self, said):
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
            messages=[*self.messages(), {"role": "user", "content": said}],
        )
        self.turns.append((said, reply.content[0].text))
        return reply.content[0].text


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(input("> ")))
