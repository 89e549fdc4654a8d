"""Answers staff from the handbook and the notes of past cases."""

from pathlib import Path

import anthropic

MODEL = "claude-sonnet-4-6"
HANDBOOK = Path(__file__).with_name("handbook.md").read_text()
PROMPT = """You advise the staff of an outdoor shop.

{handbook}

Notes from similar cases:
{notes}"""


class Chat:
    def __init__(self, client, search):
        self.client, self.search = client, search
        self.history = []

    def ask(self, question):
        notes = "\n".join(f"<note>{note}</note>" for note in self.search(question))
        prompt = PROMPT.format(handbook=HANDBOOK, notes=notes)
        self.history.append({"role": "user", "content": question})
        reply = self.client.messages.create(
            model=MODEL,
            max_tokens=1024,
            cache_control={"type": "ephemeral"},
            system=[{"type": "text", "text": prompt, "cache_control": {"type": "ephemeral"}}],
            messages=self.history,
        )
        self.history.append({"role": "assistant", "content": reply.content[0].text})
        return reply.content[0].text


if __name__ == "__main__":
    cases = Path("cases.txt").read_text().splitlines()
    chat = Chat(anthropic.Anthropic(), lambda question: [case for case in cases if question.split()[0] in case][:3])
    while True:
        print(chat.ask(input("> ")))
