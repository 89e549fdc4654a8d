"""Dummy accounts, and traffic as each cloud's log shows it."""

import json
from functools import cache

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.experiments.traffic import MODEL

SECRET = "dummy-secret-for-a-cloud"
ENTERED = {
    "bedrock": {"region": "eu-west-1", "key": SECRET},
    "vertex": {"project_id": "own-project", "region": "europe-west1", "key": SECRET},
    "foundry": {"resource": "own-resource", "key": SECRET},
}
SIGNING = {"key": "", "access_key_id": "dummy-key-id", "secret_access_key": SECRET, "session_token": "dummy-session"}

# By platform: its cloud, and the URL and model in a log. No place in them is the account's own.
LOGGED = {
    "bedrock_runtime": ("bedrock", "https://bedrock-runtime.logged.invalid/model/x/invoke", f"us.anthropic.{MODEL}"),
    "bedrock_mantle": ("bedrock", "https://bedrock-mantle.logged.invalid/anthropic/v1/messages", f"anthropic.{MODEL}"),
    "google_vertex": (
        "vertex",
        "https://logged.invalid/v1/locations/us/publishers/anthropic/models/x:rawPredict",
        MODEL,
    ),
    "foundry": ("foundry", "https://logged.azure.com.invalid/anthropic/v1/messages", MODEL),
}


def enter(person, cloud, **changes):
    fields = {f"{cloud}-{name}": value for name, value in (ENTERED[cloud] | changes).items()}
    return person.post("clouds", cloud=cloud, **fields)


@cache
def private_key():
    return (
        rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    )


def key_file(**fields):
    return json.dumps({"type": "service_account", "client_email": "a@b.invalid", "private_key": private_key()} | fields)
