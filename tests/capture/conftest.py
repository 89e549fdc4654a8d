import json

import anthropic
import pytest

from prefix_capture import Capture
from tests.support.stand_in import StandIn

KEY = "a-dummy-key-for-the-stand-in"
ASK = {"model": "claude-opus-5-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}


class Log:
    """A capture into a file, with clients that reach only the stand-in."""

    def __init__(self, path, api, **options):
        self.path, self.api, self.capture = path, api, Capture(path, **options)

    def client(self, kind=anthropic.Anthropic, **options):
        return client_of(self.api, self.capture, kind, **options)

    def lines(self):
        assert self.capture.flush(30)
        return [json.loads(line) for line in self.path.read_bytes().splitlines()] if self.path.exists() else []


def client_of(api, capture, kind=anthropic.Anthropic, **options):
    return kind(**{"api_key": KEY, "base_url": api.url, "max_retries": 0, "middleware": [capture]} | options)


@pytest.fixture
def api():
    with StandIn() as server:
        yield server


@pytest.fixture
def log(tmp_path, api):
    return Log(tmp_path / "calls.jsonl", api, labels={"app": "shop"})
