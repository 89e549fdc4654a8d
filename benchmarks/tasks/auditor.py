"""Checks the answers that staff gave to customers."""

import re
import sys
from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
HANDBOOK = Path(__file__).with_name("handbook.md").read_text()


def prompt_for(answer):
    return (
        f"<answer>\n{answer}\n</answer>\n\n"
        "Grade the answer above from 1 to 5 by how well it keeps to these rules.\n\n"
        f"{HANDBOOK}"
    )


def grade(client, answer):
    reply = client.messages.create(
        model=MODEL,
        max_tokens=300,
        system="You audit a shop's customer service. End with the grade alone on a line.",
        messages=[{"role": "user", "content": prompt_for(answer)}],
    )
    found = re.search(r"[1-5]\s*$", reply.content[0].text)
    return int(found[0]) if found else None


if __name__ == "__main__":
    client = anthropic.Anthropic()
    for name in sys.argv[1:]:
        print(name, grade(client, Path(name).read_text()))
