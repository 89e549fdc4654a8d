import warnings

import pytest

from inspector.guard.fixture import PromptCache, PromptCacheFailure


@pytest.fixture
def guard():
    return PromptCache()


@pytest.fixture
def checked(guard):
    """A function that gives the failure and the warnings, each as one line of text."""

    def check(**options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                guard.check(**options)
            except PromptCacheFailure as failure:
                return " ".join(str(failure).split()), ""
        return "", " ".join(word for one in caught for word in str(one.message).split())

    return check
