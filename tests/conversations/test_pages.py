import base64
import re
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from inspector.conversations.demo import load_demo
from inspector.conversations.pages.diff import names_diff, text_diff
from inspector.conversations.storage.store import Store
from tests.conversations.logs import ingest
from tests.engine.bodies import HOUR, MARK, assistant, effort, remove, result, system, text, thought, tool, use, user
from tests.engine.traffic import POLICY, history, turn, usage, without_body

HOME = "/p/default/"
HOSTILE = '<script>alert(1)</script>"`{{ 7 }}\0\ud83d'


def words(response):
    assert response.status_code == 200
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def last_call(project, *calls):
    ingest(project, calls)
    return f"{HOME}calls/{Store(project).all_ids()[-1]}/"


def file_block(kind, media_type, data):
    return {
        "type": kind,
        "source": {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()},
    }


@pytest.mark.parametrize("page", ["", "conversations/"])
def test_an_empty_page_says_what_to_do(client, project, page):
    assert "Add a log of your Claude API traffic" in words(client.get(HOME + page))


def test_the_overview_ranks_findings_by_money(client, project):
    load_demo(project)
    page = words(client.get(HOME))
    assert page.index("A time in the system prompt") < page.index("had expired") < page.index("another order")
    assert "This is synthetic demo traffic" in page


def test_a_conversation_opens_at_its_dearest_miss(client, project):
    ingest(project, [turn(history(n), at) for n, at in [(1, 0), (2, 900), (3, 905)]])
    first, missed, third = Store(project).all_ids()
    for call in (first, third):
        assert client.get(f"{HOME}conversations/{call}/").url == f"{HOME}calls/{missed}/"
    assert "15 min idle · 5-minute entries expired" in words(client.get(f"{HOME}calls/{missed}/"))


def test_a_miss_shows_both_points_and_the_fix(client, project):
    url = last_call(project, *(turn(history(n), n, system=[text(f"At 09:0{n}. {POLICY}") | MARK]) for n in (1, 2)))
    page = words(client.get(url))
    assert "system[0] , character 8, compared with call 1" in page
    assert "Reading stopped here: the last entry before the change" in page
    assert "With the fix simulated" in words(client.get(url + "with-fix/"))


def test_what_is_in_force_is_listed_and_marked_on_the_map(client, project):
    changed = [*history(2), system("Quote with tax.", remove("refund")), effort("low")]
    page = words(client.get(last_call(project, turn(history(1)), turn(changed, 5, mark=None, **MARK))))
    assert "In force: effort low · 2 tools on offer · 1 added instruction" in page
    assert "Withdrawn refund" in page
    assert "+ system message, − tool refund, effort → low" in page


def test_usage_alone_says_what_is_ruled_out_and_shows_the_apis_diagnostics(client, project):
    told = {"diagnostics": {"cache_miss_reason": {"type": "unavailable"}}}
    page = words(
        client.get(
            last_call(project, without_body(0, usage(written=9000)), without_body(9, usage(written=9100), reply=told))
        )
    )
    assert "Expiry: 9 s passed, within the 5m TTL" in page
    assert "capture the request bodies" in page
    assert "diagnostics say: unavailable" in page


def test_a_long_call_is_folded_and_unfolds_in_portions(client, project):
    url = last_call(project, turn([user(*(f"line {n}" for n in range(2000)))]))
    assert client.get(url).text.count('class="block-row') < 15
    assert "Show more of these 1890" in words(client.get(url + "folds/4-1994/"))


def test_any_two_calls_can_be_compared(client, project):
    url = last_call(project, turn([user("pay\u00a0now")]), turn([user("pay now")], 5))
    other = Store(project).all_ids()[0]
    for named in (other, f"http://localhost{HOME}calls/{other}/"):
        assert "pay U+00A0 now" in words(client.get(url + "compare/", {"with": named}))
    assert "Breakpoints" not in words(client.get(url + "compare/", {"with": other}))
    hourly = last_call(project, turn([user("pay now")], 9, mark=HOUR))
    assert "tools[2] 1h , system[0] 1h" in words(client.get(hourly + "compare/"))
    assert "not a call of this project" in words(client.get(url + "compare/", {"with": "999999"}))


@pytest.mark.parametrize(
    ("before", "after", "removed", "added"),
    [
        ("At 09:00.", "At 09:02.", "At 09:0<del>0</del>.", "At 09:0<ins>2</ins>."),
        ("Stop the cart.", "Stow the part.", "<del>Stop the cart</del>.", "<ins>Stow the part</ins>."),
        ("Done.", "Done.\n", "Done.", "Done.<ins>↵</ins>"),
        ("a b", "a\t b", "a b", "a<ins>→</ins> b"),
        ("<b>", "<i>", "&lt;<del>b</del>&gt;", "&lt;<ins>i</ins>&gt;"),
    ],
)
def test_a_diff_marks_the_very_characters(before, after, removed, added):
    assert [line.html for line in text_diff(before, after)] == [removed, added]


def test_a_diff_of_names_marks_those_that_moved():
    assert [line.html for line in names_diff(["a", "b", "c"], ["c", "a", "b"])] == [
        "a, b, <del>c</del>",
        "<ins>c</ins>, a, b",
    ]


def test_the_transcript_reads_as_a_chat(client, project):
    called = use() | {"input": {"order": 4471}}
    url = last_call(
        project,
        turn(
            [user("Where?"), assistant(thought("s", "Hmm."), called), user(result())],
            reply={"content": [text("In Leeds.")]},
        ),
    )
    assert (
        "User Where? Assistant Thinking Hmm. Calls track order 4471 Tool results Tool result In Leeds "
        "Call 1 · 1 Dec, 09:00:00 UTC Reply In Leeds." in words(client.get(url + "transcript/"))
    )


def test_only_plain_images_are_shown_inline(client, project):
    files = [file_block("image", "image/png", b"PNG"), file_block("image", "image/svg+xml", b"<svg onload=x>")]
    url = last_call(project, turn([user(result(content=files))])) + "blocks/messages[0].content[0]/"
    assert client.get(url).text.count('alt="An image from the log"') == 1
    image, drawing = (client.get(f"{url}files/{number}") for number in (0, 1))
    assert (image["Content-Type"], image.content) == ("image/png", b"PNG")
    assert (drawing["Content-Type"], drawing["Content-Disposition"][:10]) == ("application/octet-stream", "attachment")
    assert client.get(f"{url}files/2").status_code == 404


def test_text_from_a_log_stays_text_on_every_page(client, project):
    def call(n):
        named = {"session_id": HOSTILE, "request_id": HOSTILE}
        odd = [{"type": HOSTILE, HOSTILE: 1}, use() | {"name": HOSTILE, "input": {HOSTILE: HOSTILE}}]
        messages = [
            user(HOSTILE),
            {"role": HOSTILE, "content": odd},
            *history(n),
            system(remove(HOSTILE)),
            effort(HOSTILE),
        ]
        tools = [tool(HOSTILE * n, description=HOSTILE + POLICY) | MARK]
        return turn(messages, n, mark=None, tools=tools, model=HOSTILE, logged=named, **MARK)

    url = last_call(project, call(1), call(2))
    below = ["", "transcript/", "compare/", "folds/0-9/", "blocks/tools[0]/", "blocks/messages[1].content[1]/"]
    for page in [HOME, HOME + "conversations/", *(url + part for part in below)]:
        html = client.get(page).text
        assert "&lt;script&gt;" in html, page
        assert "<script>alert" not in html, page


@pytest.mark.parametrize(
    ("query", "found"),
    [("包裹", ["我的包裹在哪里"]), ("ПОСЫЛКА", ["Hello"]), ("100%", ["Hello"]), ("%%", []), ("type", [])],
)
def test_search_finds_message_text_in_any_script(client, project, query, found):
    ingest(
        project,
        [turn([user("我的包裹在哪里")]), turn([user("Hello"), assistant("Где посылка? 100% lost"), user("?")], 5)],
    )
    page = client.get(HOME + "conversations/", {"q": query}).context["page"]
    assert [conversation.title for conversation in page] == found


@pytest.mark.parametrize(
    ("query", "calls"),
    [
        ("sort=calls&show=misses", [6, 7, 8]),
        ("finding=tools_reordered", [6]),
        ("show=healthy", [7, 7]),
        ("model=x", []),
        ("sort=x&upload=x&q=%00", [8, 7, 6, 7, 7]),
    ],
)
def test_filters_and_sorting_come_from_the_url(client, project, query, calls):
    load_demo(project)
    assert [one.calls for one in client.get(f"{HOME}conversations/?{query}").context["page"]] == calls


def test_a_very_long_conversation_is_shown_in_pages(client, project):
    url = last_call(project, *(without_body(n, usage(read=9000 + n, written=1)) for n in range(205)))
    page = client.get(url).text
    assert (page.count('<a class="map-row"'), "Earlier calls" in page) == (5, True)


def test_queries_do_not_grow_with_the_project(client, project):
    def count(url):
        client.get(url)  # The first search indexes what is new.
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
        return len(queries)

    url = last_call(project, *(turn(history(n), 900 * n) for n in (1, 2)))
    pages = [HOME, HOME + "conversations/", HOME + "conversations/?q=order", url]
    before = list(map(count, pages))
    load_demo(project)
    ingest(project, [turn(history(n), 900 * n) for n in range(3, 30)])
    assert list(map(count, pages)) == before
