import json

import pytest

from inspector.engine.calls.call import Call
from inspector.formats.exchange import CallBuilder


def call(user_id=None, **fields):
    return Call(request=CallBuilder().request({"messages": [], "metadata": {"user_id": user_id}}), **fields)


@pytest.mark.parametrize(
    ("user_agent", "client", "version"),
    [
        ("Anthropic/Python 2.25.0", "anthropic/python", "2.25.0"),
        ("AsyncAnthropic/Python 2.25.0", "anthropic/python", "2.25.0"),
        ("claude-cli/2.1.39 (external, cli)", "claude-code", "2.1.39"),
        ("Boto3/1.40.1 md/Botocore#1.40.1 ua/2.1", "boto3", "1.40.1"),
        ("node", "node", None),
        ("???", None, None),
    ],
)
def test_a_user_agent_names_the_client_and_its_version(user_agent, client, version):
    labels = call(headers={"user-agent": user_agent}).all_labels
    assert (labels.get("client"), labels.get("client_version")) == (client, version)


@pytest.mark.parametrize(
    ("user_id", "user"),
    [
        ("ada", "ada"),
        ("user_d1_account_a1_session_s1", "a1"),
        ("user_d1_account__session_s1", "d1"),
        (json.dumps({"device_id": "d1", "account_uuid": "", "session_id": "s1"}), "d1"),
        (json.dumps({"session_id": "s1"}), None),
        ("ada:session:s1", "ada"),
        ("s1", None),
        (7, None),
    ],
)
def test_a_user_is_never_a_session(user_id, user):
    assert call(user_id, session_id="s1").all_labels.get("user") == user


def test_a_given_label_wins():
    given = {"user": "bo", "client": "acme"}
    assert call("ada", client="claude-code/2.1.39", labels=given).all_labels == given
