"""Answers the managers' questions about sales."""

from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You explain a shop's figures to its managers.\n\n" + Path(__file__).with_name("handbook.md").read_text()
HARD_WORDS = ("why", "compare", "forecast")


def request_options(question):
    is_hard = question.lower().startswith(HARD_WORDS)
    return {"max_tokens": 8000 if is_hard else 1000, "output_config": {"effort": "high" if is_hard else "low"}}


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, question):
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(
            model=MODEL,
            cache_control={"type": "ephemeral"},
            system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
            **request_options(question),
        )
        self.history.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        return reply.content[-1].text


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(input("> ")))
