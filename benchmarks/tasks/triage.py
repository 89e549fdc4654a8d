"""Sends each incoming ticket to a team."""

import sys
from pathlib import Path

import anthropic

MODEL = "claude-sonnet-4-6"
TEAMS = ("returns", "delivery", "billing", "other")
TEMPLATE = """Decide which team should take a ticket. These are the shop's rules:

{handbook}

Answer with one of: {teams}.

Ticket:
{ticket}"""


def team_for(client, ticket):
    handbook = Path(__file__).with_name("handbook.md").read_text()
    prompt = TEMPLATE.format(handbook=handbook, teams=", ".join(TEAMS), ticket=ticket.strip())
    reply = client.messages.create(model=MODEL, max_tokens=10, messages=[{"role": "user", "content": prompt}])
    answer = reply.content[0].text.strip().lower()
    return answer if answer in TEAMS else "other"


if __name__ == "__main__":
    client = anthropic.Anthropic()
    for name in sys.argv[1:]:
        print(name, team_for(client, Path(name).read_text()))
