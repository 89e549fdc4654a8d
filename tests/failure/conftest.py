import pytest

from tests.failure.pausing import PROGRAM


@pytest.fixture(autouse=True)
def short_lease(process_env):
    process_env["INSPECTOR_LEASE_SECONDS"] = "2"


@pytest.fixture
def pausing(tmp_path):
    """`serve(**pausing(STORING))` starts a process that pauses there, until `pausing.go_on()`."""

    def options(table):
        return {"program": PROGRAM, "env": {"PAUSE_IN": table, "PAUSE_UNTIL": str(tmp_path / "go-on")}}

    options.go_on = (tmp_path / "go-on").touch
    return options
