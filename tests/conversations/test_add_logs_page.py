import pytest

from inspector.conversations.storage.store import Store
from tests.conversations.logs import as_log
from tests.engine.traffic import history, turn

HOME = "/p/default/"


def test_an_idle_list_of_imports_is_sent_again_only_once_its_counts_change(client, project, dashboard):
    dashboard.add(as_log([turn(history(1))]))
    seen = {"seen": client.get(HOME + "logs/").context["seen"]}
    assert client.get(HOME + "logs/imports/", seen).status_code == 204
    dashboard.post(f"conversations/{Store(project).all_ids()[0]}/delete/")
    assert "has been deleted" in client.get(HOME + "logs/imports/", seen).text


@pytest.mark.parametrize(
    ("referrer", "back"),
    [
        (f"http://testserver{HOME}logs/?page=2", "logs/?page=2"),
        (f"http://testserver{HOME}calls/7/transcript/", "calls/7/transcript/"),
        (f"http://elsewhere.example{HOME}findings/", ""),
        ("", ""),
    ],
)
def test_keep_goes_back(client, project, dashboard, referrer, back):
    upload = dashboard.add(as_log([turn(history(1))]))
    conversation = f"conversations/{Store(project).all_ids()[0]}/"
    for doomed, otherwise in ((f"logs/{upload}/", "logs/"), (conversation, conversation)):
        page = client.get(f"{HOME}{doomed}delete/", headers={"Referer": referrer})
        assert f'href="{HOME}{back or otherwise}">Keep' in page.text
