"""What an owner enters for each cloud. The patterns keep a region, a project or a resource from naming another host."""

import re
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from django import forms

from inspector.engine.jsondata import as_dict, as_text, loads

AWS_REGION = r"[a-z]{2}(-gov)?-[a-z]{4,12}-[0-9]{1,2}"
GOOGLE_REGION = r"global|us|eu|[a-z]{2,16}-[a-z]{4,12}[0-9]{1,2}"
LONGEST_SECRET = 20_000


def _name(pattern: str, label: str, example: str) -> forms.RegexField:
    return forms.RegexField(
        rf"\A({pattern})\Z",
        label=label,
        strip=True,
        error_messages={"invalid": f"Give only its name, such as {example}."},
        # A secret is easily pasted here by mistake, so the browser keeps no copy.
        widget=forms.TextInput(attrs={"data-keep": "off", "placeholder": example, "autocapitalize": "off"}),
    )


def _secret(label: str, help_text: str = "", *, required: bool = False, pattern: str = r"\A[!-~]+\Z") -> forms.Field:
    return forms.RegexField(
        pattern,
        label=label,
        help_text=help_text,
        required=required,
        strip=True,
        max_length=LONGEST_SECRET,
        error_messages={"invalid": "This has no spaces or special characters. Copy it again."},
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
    )


class CloudForm(forms.Form):
    """Its cleaned data are fields of an `Account`."""

    title: str
    variables: dict[str, str]  # By field: where someone working alone may give it instead.

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound:  # What was refused may be a secret in the wrong box, so no page repeats it.
            self.data = {self.add_prefix(name): value for name, value in self.cleaned_data.items()}


class BedrockForm(CloudForm):
    title = "Amazon Bedrock"
    variables = {
        "region": "AWS_REGION",
        "key": "AWS_BEARER_TOKEN_BEDROCK",
        "access_key_id": "AWS_ACCESS_KEY_ID",
        "secret_access_key": "AWS_SECRET_ACCESS_KEY",
        "session_token": "AWS_SESSION_TOKEN",
    }
    region = _name(AWS_REGION, "Region", "us-east-1")
    key = _secret("Bedrock API key")
    access_key_id = _secret("Or an access key ID")
    secret_access_key = _secret("Its secret access key")
    session_token = _secret("Its session token, if it is temporary")

    def clean(self) -> None:
        given = {name for name, value in self.cleaned_data.items() if value} - {"region"}
        pair = {"access_key_id", "secret_access_key"}
        if not self.errors and given not in ({"key"}, pair, {*pair, "session_token"}):
            raise forms.ValidationError("Give either an API key, or an access key ID with its secret.")


class VertexForm(CloudForm):
    title = "Google Vertex AI"
    variables = {
        "project_id": "ANTHROPIC_VERTEX_PROJECT_ID",
        "region": "CLOUD_ML_REGION",
        "key_file": "GOOGLE_APPLICATION_CREDENTIALS",
    }
    project_id = _name(r"[a-z][a-z0-9-]{4,28}[a-z0-9]|[0-9]{1,20}", "Project ID", "my-project")
    region = _name(GOOGLE_REGION, "Region", "global")
    key_file = _secret("A service account's key", "Paste the whole JSON file.", pattern="")
    key = _secret("Or an access token", "From gcloud auth print-access-token. It lasts an hour.")

    def clean(self) -> dict[str, Any] | None:
        """Only the file's address and key are kept. Its URLs, and other kinds of file, could send us anywhere."""
        text = self.cleaned_data.pop("key_file", "")
        if self.errors:
            return None
        if bool(text) == bool(self.cleaned_data["key"]):
            raise forms.ValidationError("Give either a service account's key or an access token.")
        return self.cleaned_data | (_service_account(text) if text else {})


class FoundryForm(CloudForm):
    title = "Microsoft Foundry"
    variables = {"resource": "ANTHROPIC_FOUNDRY_RESOURCE", "key": "ANTHROPIC_FOUNDRY_API_KEY"}
    resource = _name(r"(?![0-9a-f]{32})[A-Za-z0-9][A-Za-z0-9-]{0,61}[A-Za-z0-9]", "Resource", "my-resource")
    key = _secret("API key", required=True)


CLOUDS: dict[str, type[CloudForm]] = {"bedrock": BedrockForm, "vertex": VertexForm, "foundry": FoundryForm}


def _service_account(text: str) -> dict[str, str]:
    try:
        file = as_dict(loads(text))
        email, pem = as_text(file.get("client_email")), as_text(file.get("private_key"))
        is_one = file.get("type") == "service_account" and re.fullmatch(r"[!-~]+@[!-~]+", email[:300])
        if is_one and isinstance(load_pem_private_key(pem.encode(), None), RSAPrivateKey):
            return {"client_email": email, "private_key": pem}
    except (ValueError, TypeError, RecursionError, UnsupportedAlgorithm):
        pass
    raise forms.ValidationError("That is not the JSON key of a service account. No other kind of file is used.")
