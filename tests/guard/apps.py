"""A small chat application, with parts that a test can break."""

from tests.engine.layouts.traffic import POLICY

MODEL = "claude-opus-5-5"
MARK = {"cache_control": {"type": "ephemeral"}}
TOY = "You are the assistant of a parcel shop. Be brief."
SIZES = {"toy": TOY, "long": POLICY}


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def tool(name, description="Does that to an order.", fields=("order", "reason")):
    schema = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"name": name, "description": description, "input_schema": schema}


def marked(words):
    return [text(words, **MARK)]


def chat(client, prompt=POLICY, *, name="Ann", turns=3, asks=None, sends=None, automatic=True, **options):
    """An option may be a function of the turn. `asks` gives a turn's new messages, and `sends` rewrites the history."""
    history = []
    for turn in range(turns):
        question = f"{name} has question {turn}."
        history += asks(question) if asks else [{"role": "user", "content": question}]
        request = {"model": MODEL, "max_tokens": 2000, "system": marked(prompt)} | (MARK if automatic else {})
        request |= {key: value(turn) if callable(value) else value for key, value in options.items()}
        reply = client.messages.create(**request, messages=sends(history, turn) if sends else history)
        history.append({"role": "assistant", "content": reply.content})
    return reply
