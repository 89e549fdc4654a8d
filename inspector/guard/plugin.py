"""What pytest loads. The SDK and the engine are imported only once a test asks for the fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from inspector.guard.fixture import PromptCache

_passed: dict[object, bool] = {}  # For the tests that hold the fixture now.


@pytest.fixture
def prompt_cache(request: "pytest.FixtureRequest") -> Iterator["PromptCache"]:
    """Run your application with `.client` or `.async_client`, which are offline, and then call `.check()`."""
    from inspector.guard.fixture import PromptCache

    guard = PromptCache()
    _passed[request.node] = False
    yield guard
    # Only now, since another fixture may call `check` as it ends.
    if _passed.pop(request.node) and guard.has_unchecked_calls:
        pytest.fail("This test made calls that were never checked. End it with prompt_cache.check().", pytrace=False)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: "pytest.Item") -> None:
    """Not reached if the test fails or is skipped."""
    if item in _passed:
        _passed[item] = True
