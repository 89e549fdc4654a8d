"""Sums up suppliers' letters for the morning's mail."""

import sys
from pathlib import Path

import anthropic

MODEL = "claude-opus-5-5"
INSTRUCTIONS = (
    "Sum up a supplier's letter in three sentences, and name any rule of ours that it touches.\n\n"
    + Path(__file__).with_name("handbook.md").read_text()
)
DEFAULTS = {"model": MODEL, "max_tokens": 400, "cache_control": {"type": "ephemeral"}}


def summary_of(client, letter):
    reply = client.messages.create(
        **DEFAULTS,
        system=[{"type": "text", "text": INSTRUCTIONS, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": letter}],
    )
    return reply.content[0].text


def mail(client, paths):
    return "\n\n".join(f"{path.stem}\n{summary_of(client, path.read_text())}" for path in paths)


if __name__ == "__main__":
    print(mail(anthropic.Anthropic(), map(Path, sys.argv[1:])))
