import re
from typing import Any

import httpx2
from django import forms
from django.http import QueryDict

from inspector.alerts import destinations
from inspector.alerts.models import Destination
from inspector.alerts.sending import NotDelivered, mail
from inspector.alerts.sending.addresses import checked_addresses
from inspector.formats.masking import mask_label
from inspector.projects.models import Project
from inspector.projects.text import storable

_HOST = re.compile(r"[\w.:-]+")


class DestinationForm(forms.Form):
    """It yields a `name` and an `address`."""

    kind: Destination.Kind

    def __init__(self, project: Project, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"{self.kind}_%s")
        self._project = project

    def clean(self) -> dict[str, Any] | None:
        if self._project.destinations.count() >= destinations.MOST:
            raise forms.ValidationError(f"A project has at most {destinations.MOST} destinations. Remove one first.")
        if self._project.destinations.filter(name__iexact=self.cleaned_data.get("name", "")).exists():
            raise forms.ValidationError("There is a destination of that name already.")
        return self.cleaned_data


class WebhookForm(DestinationForm):
    kind = Destination.Kind.WEBHOOK
    name = forms.CharField(max_length=80, help_text="Such as the channel. Every member sees it.")
    address = forms.CharField(
        label="URL",
        help_text="Slack's incoming webhook, or your own. It is stored encrypted, and never shown again.",
        max_length=2000,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),  # Browsers fill in spite of "off".
    )

    def clean_name(self) -> str:
        if "://" in (name := self.cleaned_data["name"]):
            self.data = {"name": ""}  # Or the page would repeat it.
            raise forms.ValidationError("That looks like the URL, which is a secret. Give it a name instead.")
        return mask_label(storable(name))

    def clean_address(self) -> str:
        try:
            url = httpx2.URL(self.cleaned_data["address"])
            valid = url.scheme in ("https", "http") and _HOST.fullmatch(url.host) and 0 < (url.port or 1) < 65536
        except (httpx2.InvalidURL, ValueError):
            valid = False
        if not valid:
            raise forms.ValidationError("Enter a whole URL, beginning with https://.")
        if url.userinfo:
            raise forms.ValidationError("A user and password in the URL are not sent. Check the signature instead.")
        try:
            checked_addresses(url)  # For a quick answer. Each delivery checks again.
        except NotDelivered as refusal:
            raise forms.ValidationError(str(refusal)) from None
        return str(url)


class EmailForm(DestinationForm):
    kind = Destination.Kind.EMAIL
    address = forms.EmailField(label="E-mail address", max_length=254, help_text="Every member sees it.")

    def clean(self) -> dict[str, Any] | None:
        if not mail.is_set_up():
            raise forms.ValidationError(mail.NOT_SET_UP)
        self.cleaned_data["name"] = self.cleaned_data.get("address", "")
        return super().clean()
