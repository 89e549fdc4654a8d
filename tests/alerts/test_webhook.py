import base64
import hashlib
import hmac
import logging
import re
import time

import pytest

from inspector.alerts import deliveries
from inspector.alerts.models import Delivery
from inspector.alerts.sending import NotDelivered, addresses
from inspector.alerts.sending import webhook as sender
from inspector.projects.sealing import unseal
from tests.alerts.receivers import SECRET_PATH, Receiver, endless_body, endless_headers
from tests.alerts.regressions import raised
from tests.support.stand_in_network import Proxy

MESSAGE = {"type": "test", "timestamp": "", "title": "Hello", "lines": [], "link": "See", "url": "/", "data": {}}


def post(url):
    sender.post(url, sender.new_secret(), "msg_1", MESSAGE)


def test_the_signature_is_that_of_the_specification_s_example():
    secret, body = "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    signed = sender.signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", body)
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_receiver_gets_text_and_fields_that_it_can_verify(project, webhook, receiver, run_jobs, client):
    raised(project)
    run_jobs()

    ((path, headers, body),) = receiver.posted
    key = base64.b64decode(unseal(webhook.sealed_secret)[6:])
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(hmac.digest(key, signed, hashlib.sha256)).decode()}"
    assert abs(int(headers["webhook-timestamp"]) - time.time()) < 300
    assert (path, headers["content-type"]) == (SECRET_PATH, "application/json")
    text, data = receiver.posted[0].json["text"], receiver.posted[0].json["data"]
    assert "support 1.4.0 has had a clock in its system prompt, at shop/chat.py:88. $37 a month." in text
    assert text.endswith(f"<{data['url']}|See the finding and its fix>")
    assert (data["labels"]["release"], data["monthly_usd"], data["ended"]) == ("1.4.0", 37.2, None)
    assert client.get(data["url"].removeprefix("http://localhost:8000")).status_code == 200


def test_a_label_mentions_nobody_and_makes_no_link(project, webhook, receiver, run_jobs):
    label = "<!channel> <@U1> @here #all <https://a.example|pay> www.b.example c@d.example e.example/f.py:1/g &lt;"
    raised(project, application_name=f"{label}\nSecond line", summary=label, labels={"release": label})
    run_jobs()

    *lines, link = receiver.posted[0].json["text"].splitlines()
    assert len(lines) == 3
    assert not re.search(r"[<>]|[@#]\w|://|\.example|\.py", "".join(lines))
    assert lines[1].replace("\u2060", "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&") == label
    assert link.startswith("<http://localhost:8000/p/default/")
    assert receiver.posted[0].json["data"]["labels"] == {"release": label}


def test_a_redirect_is_not_followed(receiver):
    with Receiver() as elsewhere:
        receiver.answers = [(307, {"Location": elsewhere.url})]
        with pytest.raises(NotDelivered, match="redirect") as failure:
            post(receiver.url)
    assert failure.value.final
    assert elsewhere.posted == []


def test_a_receiver_cannot_keep_a_thread_or_fill_the_memory(receiver, monkeypatch):
    receiver.answers = [endless_body, lambda out: out.write(b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2**22), endless_headers]
    post(receiver.url)
    with pytest.raises(NotDelivered, match="no valid answer"):
        post(receiver.url)
    monkeypatch.setattr(sender, "SECONDS", 0.3)
    with pytest.raises(NotDelivered, match="in time"):
        post(receiver.url)


def test_an_address_is_checked_again_at_each_delivery(webhook, receiver, settings, run_jobs):
    settings.ALERT_NETWORKS = []
    deliveries.queue_test(webhook)
    run_jobs()
    assert "private address" in Delivery.objects.get(state="failed").problem
    assert receiver.posted == []


@pytest.mark.parametrize("by_proxy", [False, True])
def test_it_connects_to_the_checked_address_and_verifies_the_name(loopback_allowed, monkeypatch, tmp_path, by_proxy):
    asked, receiver = [], Receiver()
    monkeypatch.setattr(addresses, "resolve", lambda host: asked.append(host) or ["127.0.0.1"])
    monkeypatch.setenv("SSL_CERT_FILE", str(receiver.use_tls("hook.invalid", tmp_path)))
    with receiver, Proxy(receiver) as proxy:
        if by_proxy:
            monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        post(f"https://hook.invalid:{receiver.server_port}/x?y=1")
        with pytest.raises(NotDelivered, match="certificate"):
            post(f"https://other.invalid:{receiver.server_port}/")

    assert asked == ["hook.invalid", "other.invalid"]
    assert [(one.path, one.headers["host"]) for one in receiver.posted] == [
        ("/x?y=1", f"hook.invalid:{receiver.server_port}")
    ]
    assert [one["host"] for one in proxy.asked] == [f"127.0.0.1:{receiver.server_port}"] * 2 * by_proxy


def test_no_failure_quotes_the_url(project, webhook, receiver, run_jobs, caplog):
    caplog.set_level(logging.INFO)
    receiver.answers = [
        500,
        lambda out: out.write(SECRET_PATH.encode() + b"\r\n\r\n"),
        (302, {"Location": SECRET_PATH}),
    ]
    problems = []
    for _ in range(3):
        deliveries.queue_test(webhook)
        run_jobs()
        problems.append(Delivery.objects.get(state="failed").problem)
    assert len(set(problems)) == 3
    assert "pelican" not in f"{problems} {list(project.jobs.values())} {caplog.text}"
