import pytest

from inspector.alerts.models import Delivery
from inspector.web.environment import SettingError
from inspector.web.mail_settings import mail_server as server_of_environment
from tests.alerts.conftest import add_address
from tests.alerts.regressions import raised


def test_a_mail_tells_of_the_regression_and_links_to_its_finding(project, mail_server, run_jobs):
    add_address(project)
    raised(project, application_name="größe\r\nBcc: other@example.com")
    run_jobs()

    (mail,), delivery = mail_server.mails, Delivery.objects.get(state="delivered")
    assert [line for line in mail_server.commands if line.startswith("rcpt")] == ["rcpt TO:<team@example.com>"]
    assert mail["Subject"].strip() == "Cache regression began in größe Bcc: other@example.com (Default)"
    assert mail["Message-ID"] == f"<{delivery.message_id}@example.com>"
    assert "at shop/chat.py:88. $37 a month." in mail.get_content()
    assert f"http://localhost:8000{delivery.alert.finding_path}" in mail.get_content()


@pytest.mark.parametrize(
    ("replies", "state", "tries"),
    [({"RCPT": "550 who?"}, "failed", 1), ({"RCPT": "450 later"}, "failed", 9), ({"QUIT": "421 no"}, "delivered", 1)],
)
def test_only_a_passing_refusal_is_tried_again(project, mail_server, run_jobs, replies, state, tries):
    mail_server.replies = replies
    add_address(project)
    raised(project)
    run_jobs()
    assert Delivery.objects.values_list("state", "tries").get() == (state, tries)


def test_nothing_is_sent_in_the_clear_when_tls_was_asked_for(project, mail_server, run_jobs, settings):
    settings.EMAIL_USE_TLS = True
    add_address(project)
    raised(project)
    run_jobs()
    assert "does not offer the TLS" in Delivery.objects.get().problem
    assert mail_server.mails == []


def test_without_a_mail_server_the_page_and_a_delivery_say_so(client, project, run_jobs):
    url = "/p/default/alerts/destinations/"
    assert "Mail is not set up" in client.post(url, {"kind": "email", "address": "a@example.com"}).text
    assert not project.destinations.exists()
    add_address(project)
    raised(project)
    run_jobs()
    assert "Mail is not set up" in client.get("/p/default/alerts/").text


def test_the_server_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("INSPECTOR_EMAIL_URL", "smtp+starttls://me%40example.com:p%2Fw@mail.invalid")
    with pytest.raises(SettingError, match="INSPECTOR_EMAIL_FROM"):
        server_of_environment()
    monkeypatch.setenv("INSPECTOR_EMAIL_FROM", "a@example.com")
    assert server_of_environment() == ("smtp+starttls", "mail.invalid", 587, "me@example.com", "p/w", "a@example.com")
    for bad in ("smtp://me:walnut@mail.invalid", "mail.invalid", "smtps://", "smtps://me:walnut/x@mail.invalid"):
        monkeypatch.setenv("INSPECTOR_EMAIL_URL", bad)
        with pytest.raises(SettingError) as refusal:
            server_of_environment()
        assert "walnut" not in str(refusal.value)
