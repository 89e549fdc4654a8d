import csv
import io

import pytest

from inspector.api.tables import cell
from tests.api.logs import asking


@pytest.fixture
def table(client):
    def table(path, **query):
        text = client.get(f"/p/default/{path}", query).getvalue().decode()
        assert text.startswith("\ufeff")
        return list(csv.DictReader(io.StringIO(text[1:], newline="")))

    return table


def test_the_tables_hold_what_the_api_gives(demo, table, get):
    findings = get("findings").json()["items"]
    assert [(row["key"], float(row["avoidable_usd"])) for row in table("findings.csv")] == [
        (finding["key"], finding["avoidable_usd"]) for finding in findings
    ]
    filters = {"show": "misses", "sort": "cost"}
    conversations = get("conversations", **filters).json()["items"]
    assert [int(row["id"]) for row in table("conversations.csv", **filters)] == [one["id"] for one in conversations]
    assert 1 < len(conversations) < len(table("conversations.csv"))
    call = findings[0]["dearest_call"]
    assert [(int(row["id"]), int(row["observed.read"])) for row in table(f"conversations/{call}/calls.csv")] == [
        (one["id"], one["observed"]["read"]) for one in get("calls", conversation=call).json()["items"]
    ]


def test_logged_text_never_becomes_a_formula(add_log, table, project, other_project):
    add_log([asking('=SUM(1,2) "你好"')], name="@log.json")
    assert table("conversations.csv")[0]["title"] == '\'=SUM(1,2) "你好"'
    [row] = table(f"conversations/{project.calls.get().pk}/calls.csv")
    assert (row["source.file"], row["observed.read"]) == ("'@log.json", "")


def test_a_table_holds_only_its_own_project(add_log, table, other_project):
    add_log([asking("Theirs")], into=other_project)
    assert table("conversations.csv") == []


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("+1", "'+1"),
        ("-1", "'-1"),
        (" =1", "' =1"),
        ("＝1", "'＝1"),
        ("\t=1", "\t'=1"),
        ("a;=1", "a;'=1"),
        ("a = 1 - 2", "a = 1 - 2"),
        ("\ud83d\0", "\\ud83d\\x00"),
        (-1, "-1"),
        (0.000012, "0.000012"),
    ],
)
def test_a_cell_is_text_or_a_plain_number(value, written):
    assert cell(value) == written


def test_the_pages_link_to_their_tables_with_the_filters(demo, client, project):
    assert "/p/default/conversations.csv?show=misses" in client.get("/p/default/conversations/?show=misses&page=1").text
    assert "/p/default/findings.csv" in client.get("/p/default/").text
    call = project.calls.first().pk
    assert f"/p/default/conversations/{call}/calls.csv" in client.get(f"/p/default/calls/{call}/").text
