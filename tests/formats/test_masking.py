import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.formats.masking import mask, mask_url, mask_value
from tests.formats.logs import KEY

RANDOM = "q7Zp" * 10
# Put together here, so that no scanner takes this file for a leak.
SECRETS = [
    ("", KEY, ""),
    ("", "sk-" + RANDOM, ""),
    ("", "sk_" + "live_" + RANDOM, ""),
    ("Credential=", "AKIA" + "Q7ZP" * 4, "/2026"),
    ("", "AIza" + RANDOM[:35], ""),
    ("", "ghp_" + RANDOM, ""),
    ("", "xoxb-" + RANDOM, ""),
    ("", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", ""),
    ("Authorization: Bearer ", RANDOM, "."),
    ("Authorization: Basic ", RANDOM, ""),
    ("postgres://admin:", "hunter2", "@db/shop"),
    ("AWS_SECRET_ACCESS_KEY=", RANDOM + "/+", ""),
    ('{"accessToken": "', RANDOM, '"}'),
    ("-----BEGIN RSA " + "PRIVATE KEY-----", f"\n{RANDOM}\n{RANDOM}\n", "-----END"),
]


@pytest.mark.parametrize(("before", "secret", "after"), SECRETS)
@pytest.mark.parametrize("lead", ["", "see ", "\n", "é", "\x01"])
def test_a_secret_is_replaced_and_its_surroundings_stay(lead, before, secret, after):
    masked = json.loads(mask(json.dumps(lead + before + secret + after).encode()))
    assert masked.removeprefix(lead + before + "[masked:")[16:] == "]" + after
    assert mask_value(masked) == masked == mask_value(lead + before + secret + after)


def test_different_keys_stay_different():
    assert mask_value(KEY + "a") != mask_value(KEY + "b")


def test_a_credential_field_is_masked_whatever_its_shape():
    assert "open sesame" not in str(mask_value({"mcp_servers": [{"authorization_token": "open sesame"}]}))


def test_a_key_spelled_with_escapes_is_found():
    assert json.loads(mask(json.dumps(KEY).replace("-", "\\u002d").encode())) == mask_value(KEY)


@pytest.mark.parametrize(
    "value",
    [
        {"signature": "AKIA" + "Q7ZP" * 4 + "+" + RANDOM},
        {"data": f"{RANDOM}+AIza{RANDOM}"},
        {"api_key": {"type": "string"}},
        'api_key = os.environ["ANTHROPIC_API_KEY"]',
        "the task-2026-12-01-follow-up-notes, the bearer of bad news, https://example.com:8080/a@b",
    ],
)
def test_signatures_media_and_ordinary_text_are_left_alone(value):
    assert mask_value(value) == value


def test_a_url_loses_its_password_and_query():
    assert mask_url("https://me:pw@host/v1/messages?sig=abc&beta=true#x") == "https://host/v1/messages?beta=true"


PIECES = [piece for secret in SECRETS for piece in secret] + list('\\"\n é/') + ["api_key", "u00", "\ud83d"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.dictionaries(st.sampled_from(["text", "api_key", "authorization", "data"]), TEXTS), st.booleans())
def test_masked_json_is_valid_and_masking_it_again_changes_nothing(value, only_ascii):
    once = mask(json.dumps(value, ensure_ascii=only_ascii).encode(errors="backslashreplace"))
    assert json.loads(once).keys() == value.keys()
    assert json.loads(mask(once)) == json.loads(once)
    assert KEY.encode() not in once
