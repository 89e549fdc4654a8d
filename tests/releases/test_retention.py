"""Copies that were made before retention covered them get a full period from the upgrade."""

import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.releases.test_releases import SECRET_KEY

RUN_JOBS = """
import os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "inspector.web.settings"
django.setup()
from inspector.jobs import lifecycle
from inspector.projects.models import Project
for project in Project.objects.all():
    lifecycle.run(lifecycle.enqueue(project, "expire").pk)
"""
COPIES = """
SELECT logged_at FROM experiments_experiment WHERE after_expiry IS NULL
UNION ALL SELECT logged_at FROM reviews_revision WHERE logged_at IS NOT NULL
"""


def test_copies_of_the_first_release_get_a_full_period_and_then_expire(process_env, command, tmp_path):
    process_env.update(DATABASE_URL="", INSPECTOR_SECRET_KEY=SECRET_KEY)
    database = tmp_path / "data" / "inspector.sqlite3"
    database.parent.mkdir()
    database.write_bytes(gzip.decompress((Path(__file__).parent / "0.1.0" / "inspector.sqlite3.gz").read_bytes()))
    upgraded = datetime.now(UTC).replace(tzinfo=None)

    def sql(statement):
        with closing(sqlite3.connect(database)) as connection, connection:
            return connection.execute(statement).fetchall()

    def run_retention():
        subprocess.run([sys.executable, "-c", RUN_JOBS], env=process_env, check=True)
        assert sql("SELECT DISTINCT state FROM jobs_job WHERE kind = 'expire'") == [("done",)]

    command("export")
    sql("UPDATE projects_project SET retention_days = 1")
    run_retention()

    assert len(sql(COPIES)) > 2
    assert all(datetime.fromisoformat(since) >= upgraded for (since,) in sql(COPIES))

    for table in ("experiments_experiment", "reviews_revision"):
        sql(f"UPDATE {table} SET logged_at = datetime(logged_at, '-2 days')")
    run_retention()

    assert sql(COPIES) == sql("SELECT * FROM experiments_copy") == []
