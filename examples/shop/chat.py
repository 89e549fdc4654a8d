"""A shop's help chat, with a bug that costs money. docs/tutorial.md finds and fixes it."""

from datetime import UTC, datetime

import anthropic

from prefix_capture import Capture

RELEASE = "1.0"
CATALOG = "\n".join(
    f"The {color} {item} comes in sizes S to XL, ships in two days, and can be returned within 30 days."
    for color in ("black", "blue", "brown", "green", "grey", "orange", "purple", "red", "white", "yellow")
    for item in ("anorak", "belt", "cap", "fleece", "glove", "hat", "jacket", "poncho", "scarf", "shirt", "vest")
)
INSTRUCTIONS = f"You answer the customers of an outdoor shop. Be brief.\n{CATALOG}"
CACHED = {"type": "ephemeral"}
CHATS = [
    ["Do you have a red jacket?", "Would it arrive by Friday?", "Can I return it?"],
    ["Which hats do you sell?", "Is there a green one?", "When would it ship?"],
]


def chat(client, questions):
    history = []
    for question in questions:
        history.append({"role": "user", "content": question})
        clock = f"Current time: {datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
        system = f"{clock}\n{INSTRUCTIONS}"
        reply = client.messages.create(
            model="claude-opus-5-5",
            max_tokens=1024,
            system=[{"type": "text", "text": system, "cache_control": CACHED}],
            messages=history,
            cache_control=CACHED,
        )
        history.append({"role": "assistant", "content": reply.content})
        print(f"read {reply.usage.cache_read_input_tokens}, written {reply.usage.cache_creation_input_tokens}")


if __name__ == "__main__":
    capture = Capture(f"calls-{RELEASE}.jsonl", labels={"app": "shop", "release": RELEASE})
    client = anthropic.Anthropic(middleware=[capture])
    for questions in CHATS:
        chat(client, questions)
