"""Helps pickers on the warehouse floor."""

from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You help the pickers in a warehouse.\n\n" + Path(__file__).with_name("handbook.md").read_text()
ACTIONS = {
    "stock": "Count what is left of an article.",
    "shelf": "Find where an article lies.",
    "damage": "Report an article as broken.",
    "label": "Print a label for a parcel.",
}


def tools_for(question):
    schema = {"type": "object", "properties": {"article": {"type": "string"}}, "required": ["article"]}
    names = sorted(ACTIONS, key=lambda name: name not in question.lower())
    return [{"name": name, "description": ACTIONS[name], "input_schema": schema} for name in names]


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, question):
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            tools=tools_for(question),
            system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        return reply.content


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    while True:
        print(chat.ask(input("> ")))
