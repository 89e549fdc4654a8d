import pytest

from inspector.conversations.storage.store import Store
from tests.conversations.logs import ingest
from tests.conversations.test_pages import HOME, file_block, last_call, words
from tests.engine.bodies import add, assistant, define, effort, remove, result, system, text, tool, use, user
from tests.engine.traffic import history, turn

SEALED = "EqgfCioIARgBIiQ3YTAwMjY1Mi1mZjM5"


@pytest.mark.parametrize("headers", [{}, {"HX-Target": "call"}])
def test_the_tab_leads_to_the_chosen_call(client, project, headers):
    ingest(project, [turn(history(turns), turns) for turns in (25, 26, 27)])
    _, chosen, last = Store(project).all_ids()
    link = f"{HOME}calls/{chosen}/transcript/"
    assert (
        f'<a href="{link}#here"' in client.get(f"{HOME}calls/{chosen}/", headers=headers).text.partition('"views"')[2]
    )
    page = client.get(link)
    assert "The history that call 2 of 3 sent" in words(page)
    assert 'id="here"' in page.text
    assert f"calls/{last}/transcript/?page=2" in page.text


def test_changes_of_tools_and_effort_are_told_in_words(client, project):
    changes = system(remove("track"), add("refund"), define(tool("greet", description="Says hello.")))
    page = words(
        client.get(last_call(project, turn([user(), changes, effort("low"), assistant(), user()])) + "transcript/")
    )
    for told in ("Withdraws the tool track", "Offers the tool refund", "Says hello.", "Sets the effort to low"):
        assert told in page
    assert "{" not in page


def test_what_only_the_api_can_read_is_not_printed(client, project):
    found = {"type": "web_search_result", "title": "Parcels", "url": "https://a.example", "encrypted_content": SEALED}
    ran = {"type": "encrypted_code_execution_result", "encrypted_stdout": SEALED, "return_code": 0}
    fetched = {"type": "web_fetch_result", "content": file_block("document", "application/pdf", b"%PDF" * 30)}
    cited = {"type": "web_search_result_location", "cited_text": "Two days", "encrypted_index": SEALED}
    blocks = [
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [found]},
        {"type": "code_execution_tool_result", "tool_use_id": "s2", "content": ran},
        {"type": "web_fetch_tool_result", "tool_use_id": "s3", "content": fetched},
        text("Soon.") | {"citations": [cited]},
    ]
    url = last_call(project, turn([user(), assistant(*blocks), user()]))
    page = words(client.get(url + "transcript/"))
    assert all(shown in page for shown in ("Parcels", "https://a.example", "return_code 0", "“Two days”", "Download"))
    assert SEALED[:12] not in page
    assert client.get(url + "blocks/messages[1].content[2]/files/0").content == b"%PDF" * 30


def test_show_all_passes_the_fiftieth_block(client, project):
    lines = [text(f"Line {number}.") for number in range(120)]
    url = last_call(project, turn([user(), assistant(use()), user(result(content=lines))]))
    first, whole = (
        words(client.get(f"{url}blocks/messages[2].content[0]/{query}", headers={"HX-Request": "true"}))
        for query in ("", "?whole")
    )
    assert ("Show all" in first, "Line 119." in first) == (True, False)
    assert ("Show all" in whole, "Line 119." in whole) == (False, True)
