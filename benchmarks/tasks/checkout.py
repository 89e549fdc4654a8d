"""Guides a customer from the basket to a paid order."""

from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = "You guide customers through their purchase.\n\n" + Path(__file__).with_name("handbook.md").read_text()


def tool(name, description, field):
    schema = {"type": "object", "properties": {field: {"type": "string"}}, "required": [field]}
    return {"name": name, "description": description, "input_schema": schema}


SEARCH = tool("search_catalog", "Find articles by words.", "words")
STEPS = {
    "basket": [SEARCH, tool("add_article", "Put an article in the basket.", "article")],
    "address": [SEARCH, tool("check_address", "Check that we deliver to an address.", "address")],
    "payment": [SEARCH, tool("charge_card", "Charge the stored card.", "amount")],
    "receipt": [SEARCH, tool("send_receipt", "Send the receipt by e-mail.", "email")],
}


class Chat:
    def __init__(self, client):
        self.client = client
        self.history = []

    def ask(self, question, step):
        """`step` is the page of the checkout that the customer is on."""
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            tools=STEPS[step],
            system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
        return reply.content


if __name__ == "__main__":
    chat = Chat(anthropic.Anthropic())
    for step in STEPS:
        print(chat.ask(input(f"{step}> "), step))
