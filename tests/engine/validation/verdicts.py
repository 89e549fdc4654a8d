from inspector.engine.validation import validate

BEDROCK = {"url": "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-opus-5-5/invoke"}
VERTEX = {"url": "https://aiplatform.googleapis.com/v1/publishers/anthropic/models/claude-opus-5-5:rawPredict"}
FOUNDRY = {"url": "https://shop.services.ai.azure.com/anthropic/v1/messages"}
ACCEPTED = {"response": {"usage": {"input_tokens": 20}}}


def spelled(problems):
    """Each as `code path`, with `?` before a warning, joined by commas."""
    return ", ".join(f"{'?' * (each.severity == 'warning')}{each.code} {each.path}".strip() for each in problems)


def verdict(call):
    return spelled(validate(call))
