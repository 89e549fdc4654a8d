import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from inspector.cli import COMMANDS

COUNT_PROJECTS = (
    "shell",
    "--no-imports",
    "-c",
    "from inspector.projects.models import *; print(Project.objects.count())",
)


def test_help_lists_our_commands_and_creates_nothing(command, process_env):
    overview, serving = command("--help"), command("serve", "--help")

    assert all(f"  {name} " in overview.stdout for name in COMMANDS)
    assert "--demo" in serving.stdout
    assert not Path(process_env["INSPECTOR_DATA_DIR"]).exists()


def test_analyze_starts_without_django_or_celery():
    call = [sys.executable, "-X", "importtime", "-m", "manage", "analyze", "--help"]
    imported = subprocess.run(call, capture_output=True, text=True, check=True, cwd=Path(__file__).parents[2]).stderr

    assert "inspector.analyze" in imported
    assert "django" not in imported
    assert "celery" not in imported


@pytest.mark.parametrize("arguments", [(), ("srve",), ("serve", "--port", "70000"), ("worker",)])
def test_a_wrong_call_exits_with_2(command, arguments):
    result = command(*arguments)

    assert result.returncode == 2
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"DATABASE_URL": "mysql://me:hunter2@127.0.0.1:1/x"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://me:hunter2/x@127.0.0.1:1/x"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:1"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:1/x", "INSPECTOR_SECRET_KEY": ""}, "INSPECTOR_SECRET_KEY"),
        (
            {"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:1/x", "INSPECTOR_SECRET_KEY": "k"},
            "cannot use the database",
        ),
        ({"INSPECTOR_PUBLIC_URL": "https://example.test/inspector"}, "INSPECTOR_PUBLIC_URL"),
        ({"INSPECTOR_UPSTREAM_URL": "127.0.0.1:1"}, "INSPECTOR_UPSTREAM_URL"),
        ({"INSPECTOR_LEASE_SECONDS": "soon"}, "INSPECTOR_LEASE_SECONDS"),
        ({"INSPECTOR_MODELS_FILE": "absent.json"}, "INSPECTOR_MODELS_FILE"),
        ({"INSPECTOR_DATA_DIR": __file__}, "INSPECTOR_DATA_DIR"),
    ],
)
def test_a_bad_setting_gets_one_line_that_names_it(command, env, named):
    result = command(*COUNT_PROJECTS, env=env)

    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert named in line
    assert "hunter2" not in line


def test_commands_that_start_at_once_set_up_one_private_data_folder(command, process_env):
    foreign = {"DJANGO_SETTINGS_MODULE": "another.project"}
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: command(*COUNT_PROJECTS, env=foreign), range(3)))

    assert [(result.stdout, result.stderr) for result in results] == [("1\n", "")] * 3
    assert stat.S_IMODE(Path(process_env["INSPECTOR_DATA_DIR"]).stat().st_mode) == 0o700


def test_a_busy_port_is_explained(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = command("serve", "--port", taken.getsockname()[1])

    assert result.returncode == 2
    assert "already in use" in result.stderr


def test_the_deployment_check_is_clean_behind_https(command):
    result = command(
        "check", "--deploy", "--fail-level", "WARNING", env={"INSPECTOR_PUBLIC_URL": "https://example.test"}
    )

    assert result.returncode == 0, result.stderr
