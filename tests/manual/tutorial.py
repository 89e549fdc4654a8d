"""Follow docs/tutorial.md as a reader does, in a copy of its example."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.processes import CHECKOUT
from tests.support.services import spare_port
from tests.support.waiting import wait_until


class Reader:
    """One terminal. The tutorial's ports are swapped for free ones."""

    def __init__(self, folder):
        shutil.copytree(CHECKOUT / "examples", folder / "examples", ignore=shutil.ignore_patterns("*.jsonl", "data"))
        self.folder, self.servers, self.printed = folder, [], ""
        self.ports = {"8099": str(spare_port()), "8000": str(spare_port())}
        self.dashboard = f"http://127.0.0.1:{self.ports['8000']}"
        self.env = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "HOME": str(folder),
            "INSPECTOR_UPSTREAM_URL": "http://127.0.0.1:1",
            # These two stand for the installation, which .ci/check-wheel tries.
            "PYTHONPATH": os.pathsep.join([str(CHECKOUT), str(CHECKOUT / "capture")]),
            "PYTEST_PLUGINS": "inspector.guard.plugin",
        }

    def follow(self):
        text = (CHECKOUT / "docs/tutorial.md").read_text(encoding="utf-8")
        (_, installation), *blocks = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)
        assert "pip install" in installation
        for kind, block in blocks:
            {"sh": self._type, "text": self._see, "python": self._find, "diff": self._edit}[kind](block)

    def _type(self, block):
        self.printed = ""
        for line in re.sub("|".join(self.ports), lambda port: self.ports[port[0]], block).splitlines():
            match shlex.split(line, comments=True):
                case ["export", *settings]:
                    self.env.update(setting.split("=", 1) for setting in settings)
                case ["cd", folder]:
                    self.folder /= folder
                case [*command, port, "&"]:
                    self.servers.append(subprocess.Popen([*command, port], cwd=self.folder, env=self.env))
                    wait_until(lambda port=port: _listens(port), f"a server on port {port}")
                case command:
                    self._run(command)

    def _run(self, command):
        assert self.env["ANTHROPIC_BASE_URL"] == f"http://127.0.0.1:{self.ports['8099']}"
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 or command == ["pytest"], done.stderr  # Its outcome is quoted.
        self.printed += done.stdout

    def _see(self, block):
        rest = self.printed
        for passage in block.removesuffix("…\n").split("…\n"):
            _, found, rest = rest.partition(passage.strip())
            assert found, f"{passage!r} is not in:\n{self.printed}"

    def _find(self, block):
        source = (CHECKOUT / "examples/shop/chat.py").read_text(encoding="utf-8")
        assert all(line in source for line in block.splitlines())

    def _edit(self, block):
        file = self.folder / "chat.py"
        for hunk in block.split("\n\n"):
            old, new = ("\n".join(line[1:] for line in hunk.splitlines() if line[0] == sign) for sign in "-+")
            source = file.read_text(encoding="utf-8")
            assert source.count(old) == 1
            file.write_text(source.replace(old, new), encoding="utf-8")


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(port))) == 0


@contextmanager
def followed(folder):
    """Gives the address of the reader's dashboard."""
    reader = Reader(folder)
    try:
        reader.follow()
        yield reader.dashboard
    finally:
        for server in reader.servers:
            server.kill()
            server.wait()
