import json

KEY = "sk-ant-api03-dummy-0123456789"
SYSTEM = "You answer questions about the parcels of a small post office. " * 200


def request(question="Where is my parcel?", *, system=SYSTEM, **more):
    return {
        "model": "claude-opus-5-5",
        "max_tokens": 50,
        "system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": question}],
    } | more


def body(*arguments, **options):
    return json.dumps(request(*arguments, **options), indent=1).encode()
