"""Keep-alive calls as code to take home."""

from inspector.engine.policies.keep_alive import INTERVAL

_PYTHON = '''import copy
import threading

INTERVAL = {interval}  # Seconds. An entry lives for 300, from the start of the call that last used it.
REPEATS = {repeats}


def keep_alive(create, request):
    """Call this just before `create(**request)`, where `create` is such as `client.messages.create`.

    Call `.set()` on the result at the conversation's next call, or once you know that it is over.
    """
    stop = threading.Event()
    if request.get("thinking", {{}}).get("type") == "enabled":
        return stop  # With a thinking budget, each ping would pay for its thinking.
    # The API refuses 0 with a forced tool or an output format.
    forced = request.get("tool_choice", {{}}).get("type") in ("any", "tool")
    least = 1 if forced or request.get("output_config", {{}}).get("format") else 0
    ping = copy.deepcopy(request) | {{"max_tokens": least, "stream": False}}

    def send():
        for _ in range(REPEATS):
            if stop.wait(INTERVAL):
                return
            create(**ping)

    threading.Thread(target=send, daemon=True).start()
    return stop
'''


def keep_alive_code(repeats: int) -> str:
    return _PYTHON.format(interval=INTERVAL, repeats=repeats)
