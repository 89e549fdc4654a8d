"""Send calls as they were logged and as they were changed, and write down what each read from the cache.

    python THIS_FILE [RESULT_FILE]

It needs the `anthropic` package, and finds your credentials and region as that package does. It shows the highest cost
and asks before it sends anything. Import the result file on the page that gave you this script.
"""

import hashlib
import hmac
import json
import os
import secrets
import sys
import time
from collections import deque
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import anthropic
import httpx2

CLIENTS = {
    "claude_api": "Anthropic",
    "bedrock_runtime": "AnthropicBedrock",
    "bedrock_mantle": "AnthropicBedrockMantle",
    "google_vertex": "AnthropicVertex",
    "foundry": "AnthropicFoundry",
}
CREDENTIAL_HEADERS = ("authorization", "x-api-key", "api-key", "x-amz-security-token")


def main(data: str) -> None:
    plan = json.loads(data)
    path = Path(sys.argv[1] if len(sys.argv) > 1 else f"run-{plan['run']}-result.json")
    if path.exists():
        sys.exit(f"{path} exists, so these calls may have been sent already. To pay for them again, move it away.")
    left: deque[httpx2.Request] = deque(maxlen=1)  # The last request that was handed to the network.
    client = connect(plan["platform"], left)
    destination = f"{client.base_url.scheme}://{client.base_url.netloc.decode()}"
    region = getattr(client, "aws_region", None) or getattr(client, "region", "")
    say(f"This sends {plan['trials'] * sum(len(one['calls']) for one in plan['variants'])} calls to {destination}.")
    for line in plan["before_sending"]:
        say(line)
    if not agrees():
        sys.exit("Nothing was sent.")
    try:
        path.touch(exist_ok=False)
    except OSError as error:
        sys.exit(f"Nothing was sent, since {path} cannot be written: {error.strerror}.")
    result = {"format": 1, "run": plan["run"], "script": plan["script"], "destination": destination, "region": region}
    result |= {"calls": [], "finished": False}
    try:
        for trial in range(plan["trials"]):
            for variant in plan["variants"]:
                say(f"{variant['name']}, trial {trial + 1}")
                send_variant(client, plan, variant, result["calls"])
        result["finished"] = True
    except Exception as error:
        if not result["calls"] and isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
            left.clear()
        broken = f"Stopped without a usable answer ({type(error).__name__}). The last call may have been billed."
        sys.exit(broken if left else f"Nothing was sent. {error}")
    finally:
        # After a refused key nothing was billed, so no file should stand in the way of the next try.
        if left and [call["status"] for call in result["calls"]] not in ([401], [403]):
            path.write_text(json.dumps(result | {"check": checksum(result, data)}, indent=1), encoding="utf-8")
        else:
            path.unlink()
    say(f"Done. Import {path} on the page of run {plan['run']}.")


def connect(platform: str, left: deque[httpx2.Request]) -> Any:
    """A retry could bill a call twice, and turn a cache write into a read. The API may take an hour to answer."""
    try:
        http = anthropic.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [left.append]})
        return getattr(anthropic, CLIENTS[platform])(max_retries=0, timeout=65 * 60, http_client=http)
    except (anthropic.AnthropicError, ValueError) as error:
        sys.exit(f"Nothing was sent. {error}")


def agrees() -> bool:
    try:
        return input("Type yes to send them: ").strip().lower() == "yes"
    except EOFError:
        return False


def send_variant(client: Any, plan: Any, variant: Any, done: list[Any]) -> None:
    """Its prompts begin with a new random name, so that no other variant, trial or run has warmed them."""
    fresh, previous = secrets.token_hex(8), None
    for number, call in enumerate(variant["calls"], 1):
        body = call["settings"] | {name: [plan["parts"][i] for i in own] for name, own in call["parts"].items()}
        body = json.loads(json.dumps(body).replace(variant["prefix"], fresh))
        if "diagnostics" in body:
            body["diagnostics"] = {"previous_message_id": previous}
        done.append(outcome := send(client, plan["platform"], dict(call["headers"]), body))
        if outcome["status"] != 200:
            say(f"  Call {number} got status {outcome['status']}: {outcome['said']}")
            if outcome["status"] not in (400, 404, 413):
                sys.exit("Stopped. No call is sent a second time.")
            return  # The later calls would prove nothing without this one.
        previous, usage = outcome["message"].get("id"), outcome["message"]["usage"]
        read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
        say(f"  Call {number}: read {read}, written {written}, uncached {usage['input_tokens']}")
        if written and number < len(variant["calls"]):
            time.sleep(plan["pause"])  # Until the new entry can be read.


def send(client: Any, platform: str, headers: dict[str, str], body: Any) -> Any:
    """The outcome holds figures, and neither the prompt nor the reply."""
    if platform == "claude_api" and (workspace := os.environ.get("ANTHROPIC_WORKSPACE_ID")):
        headers["anthropic-workspace-id"] = workspace
    started, start = datetime.now(timezone.utc), time.monotonic()  # noqa: UP017 (for Python 3.10)
    outcome: dict[str, Any]
    try:
        response = client.post("/v1/messages", cast_to=httpx2.Response, body=body, options={"headers": headers})
        reply = response.json()
        kept = {name: reply.get(name) for name in ("id", "model", "stop_reason", "usage", "diagnostics")}
        outcome = {"status": 200, "message": kept}
    except anthropic.APIStatusError as error:
        response, outcome = error.response, {"status": error.status_code, "said": reason_in(error.body)}
    text = json.dumps(outcome)
    for name in CREDENTIAL_HEADERS:  # A gateway may echo one.
        value = response.request.headers.get(name, "").removeprefix("Bearer ")
        secret = value.partition("Credential=")[2].partition("/")[0] or value
        if len(secret) >= 8:
            text = text.replace(json.dumps(secret)[1:-1], "[key]")
    return json.loads(text) | {"started": started.isoformat(), "duration_ms": round((time.monotonic() - start) * 1000)}


def reason_in(body: Any) -> str:
    """Each platform nests its message in its own way."""
    if isinstance(body, list) and body:
        return reason_in(body[0])
    if isinstance(body, dict):
        return reason_in(body.get("error") or body.get("message") or body.get("Message"))
    return body if isinstance(body, str) else ""


def checksum(result: Any, data: str) -> str:
    """It shows that the result, or the calls below, were edited. It is no proof against someone who has this file."""
    return hmac.new(data.encode(), json.dumps(result, sort_keys=True).encode(), hashlib.sha256).hexdigest()


def say(text: str) -> None:
    print("".join(one if one.isprintable() else " " for one in text).encode("ascii", "replace").decode())


# The calls, as JSON. Each distinct tool, system block and message is in "parts" once.
DATA = ""

if __name__ == "__main__":
    main(DATA)
