"""A stand-in for the Messages API and the clouds, on loopback. It refuses bad requests, and can be told to misbehave.

stand_in.cache.advance(301)  # Five-minute entries have now expired.
stand_in.script(reply(), error(429, retry_after=7), cut())  # The next three answers. Later ones are normal.
stand_in.received[0].json["model"]
"""

import json
import sys
import threading
import uuid
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.stand_in_cache import PrefixCache
from tests.support.stand_in_clouds import as_messages_request, aws_frame, route
from tests.support.stand_in_rules import refusal

REPLY = "Hello from the stand-in."
GOOGLE_TOKEN = "dummy-token-from-the-stand-in"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass
class Received:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def platform(self):
        return route(self.path)[0]


class StandIn(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        self.cache = PrefixCache()
        self.answers = deque()
        self.released = threading.Event()
        self.lock = threading.Lock()

    @property
    def settings(self):
        """Those that lead a live run here, by their names without INSPECTOR_."""
        return {
            "UPSTREAM_URL": self.url,
            "BEDROCK_URL": self.url,
            "BEDROCK_MANTLE_URL": f"{self.url}/mantle/anthropic",
            "VERTEX_URL": f"{self.url}/v1",
            "FOUNDRY_URL": f"{self.url}/foundry/anthropic",
            "GOOGLE_TOKEN_URL": f"{self.url}/token",
        }

    def script(self, *answers):
        self.answers.extend(answers)

    def release(self):
        """Let every hanging or paused answer go on."""
        self.released.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.release()
        self.shutdown()
        self.server_close()


def reply(text=REPLY):
    return lambda exchange: exchange.send_parts(*exchange.answer_parts(text))


def raw(status, body=b"", headers=None):
    return lambda exchange: exchange.send_whole(status, body, headers or {})


def error(status, message="The stand-in refused this.", *, retry_after=None):
    headers = {"content-type": "application/json"} | ({"retry-after": str(retry_after)} if retry_after else {})
    return raw(status, json.dumps(_error_body(status, message)).encode(), headers)


def nonsense():
    return raw(200, b"<html>Welcome to the hotel's network \xff</html>", {"content-type": "text/html"})


def hang():
    """Say nothing until released, and then hang up."""

    def answer(exchange):
        exchange.server.released.wait()
        exchange.close_connection = True

    return answer


def pause(after=1):
    """Send so many events, and the rest once released."""

    def answer(exchange):
        content_type, parts = exchange.answer_parts(REPLY)

        def slowly():
            yield from parts[:after]
            exchange.server.released.wait()
            yield from parts[after:]

        exchange.send_parts(content_type, slowly())

    return answer


def cut(after=1, *, cleanly=False):
    """Stop after so many events, or halfway through a JSON answer. A clean cut still ends the HTTP body properly."""

    def answer(exchange):
        content_type, parts = exchange.answer_parts(REPLY)
        exchange.send_parts(content_type, parts[: min(after, len(parts) - 1)], finish=cleanly)

    return answer


def error_in_stream(status=529, message="Overloaded"):
    def answer(exchange):
        content_type, parts = exchange.answer_parts(REPLY)
        exchange.send_parts(content_type, [parts[0], _event(_error_body(status, message))])

    return answer


class _Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.received = Received(self.command, self.path, self.headers, body)
        with self.server.lock:
            self.server.received.append(self.received)
            answer = self.server.answers.popleft() if self.server.answers else self._usual_answer()
        answer(self)

    do_GET = do_DELETE = do_POST

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def _usual_answer(self):
        platform, in_path = route(self.path)
        if self.path == "/token":
            return _json(200, {"access_token": GOOGLE_TOKEN, "expires_in": 3600})
        if self.command != "POST" or not platform:
            return error(404, "Not found")
        try:
            request, betas, version = as_messages_request(platform, in_path, self.received.json, self.headers)
            usage = PrefixCache(minimum=float("inf")).usage(request)
            if in_path.get("count"):
                return _json(200, {"input_tokens": usage["input_tokens"]})
            fault = refusal(request, betas=betas, version=version, platform=platform)
        except (json.JSONDecodeError, LookupError, TypeError, AttributeError):
            fault = "The body is not a Messages request."
        except ValueError as refused:
            fault = str(refused)
        if not fault:
            return reply()
        return _json(400, {"message": fault}) if platform == "bedrock_runtime" else error(400, fault)

    def answer_parts(self, text):
        (platform, in_path), request = route(self.path), self.received.json
        if in_path.get("model"):
            request = as_messages_request(platform, in_path, request, self.headers)[0]
        with self.server.lock:
            message = _message(request, self.server.cache.usage(request, platform or "claude_api"), text)
        if in_path.get("stream"):
            return "application/vnd.amazon.eventstream", [aws_frame(event) for event in _events(message)]
        if request.get("stream"):
            return "text/event-stream", [_event(event) for event in _events(message)]
        body = json.dumps(message).encode()
        return "application/json", [body[: len(body) // 2], body[len(body) // 2 :]]

    def send_whole(self, status, body, headers):
        self._send_head(status, headers | {"content-length": str(len(body))})
        self.wfile.write(body)

    def send_parts(self, content_type, parts, finish=True):
        self._send_head(200, {"content-type": content_type, "transfer-encoding": "chunked"})
        for part in parts:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(part), part))
        if finish:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.close_connection = True

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in ({"request-id": f"req_{uuid.uuid4().hex}"} | headers).items():
            self.send_header(name, value)
        self.end_headers()


def _json(status, value):
    return raw(status, json.dumps(value).encode(), {"content-type": "application/json"})


def _message(request, usage, text):
    silent = request.get("max_tokens") == 0
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.get("model"),
        "content": [] if silent else [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if silent else "end_turn",
        "stop_sequence": None,
        "usage": usage | {"output_tokens": 0 if silent else len(text) // 4 + 1},
    }


def _events(message):
    opening = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block | {"text": ""}}
        yield {"type": "ping"}
        for start in range(0, len(block["text"]), 12):
            delta = {"type": "text_delta", "text": block["text"][start : start + 12]}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": message["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}


def _event(data):
    return f"event: {data['type']}\ndata: {json.dumps(data)}\n\n".encode()


def _error_body(status, message):
    return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}


if __name__ == "__main__":  # For the tutorial: python -m tests.support.stand_in PORT
    StandIn(int(sys.argv[1])).serve_forever()
