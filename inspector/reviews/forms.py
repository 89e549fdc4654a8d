from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.text import Truncator

from inspector.engine.calls.hashed import has_digests
from inspector.engine.figures import counted
from inspector.engine.jsondata import pretty
from inspector.engine.layouts.pasted import as_request
from inspector.engine.layouts.prompt import PromptLayout
from inspector.formats.masking import mask_label
from inspector.projects.models import Project
from inspector.reviews.errors import ReviewError
from inspector.reviews.models import LayoutVersion, Revision
from inspector.reviews.proposals import Proposal, compared_version, from_paste, from_versions, repeated

MOST_COMMENT_CHARACTERS = 10_000
_MOST_PASTED_CHARACTERS = 2_000_000


class MaskedText(forms.CharField):
    """A key that is pasted here is neither stored nor shown again."""

    def to_python(self, value: Any) -> str:
        return mask_label((super().to_python(value) or "").replace("\r\n", "\n"))

    def prepare_value(self, value: Any) -> str:
        return mask_label(value or "")


def _markdown(label: str, *, required: bool = False) -> MaskedText:
    widget = forms.Textarea({"rows": 3, "placeholder": "Markdown works here."})
    return MaskedText(label=label, required=required, max_length=MOST_COMMENT_CHARACTERS, widget=widget)


class CommentForm(forms.Form):
    text = _markdown("Comment", required=True)
    version = forms.IntegerField(required=False, min_value=1, max_value=10**9, widget=forms.HiddenInput)


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", "Approve"), ("changes", "Request changes")])
    note = _markdown("Note")


class AboutForm(forms.Form):
    """What a review is called, and who is asked."""

    title = MaskedText(max_length=200, label="Title")
    description = _markdown("Why")
    reviewers = forms.ModelMultipleChoiceField(User.objects.none(), required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, project: Project, author_id: int | None, data: Any = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)
        members = User.objects.filter(memberships__project=project, is_active=True).exclude(pk=author_id or 0)
        self.fields["reviewers"].queryset = members.order_by("username")  # type: ignore[attr-defined]


class EditForm(AboutForm):
    closed = forms.BooleanField(required=False, label="Closed: it leaves every inbox, and takes no more decisions")
    version = forms.IntegerField(widget=forms.HiddenInput)


class _VersionField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, version: LayoutVersion) -> str:
        return f"{Truncator(version.title).chars(48)} · version {version.number} · {counted(version.calls, 'call')}"


class _PastedText(forms.CharField):
    def prepare_value(self, value: Any) -> str:
        return mask_label(value) if value and len(value) <= _MOST_PASTED_CHARACTERS else ""


class ProposalForm(forms.Form):
    before = _VersionField(
        None, required=False, label="Compare with", empty_label="The version before, or the most alike"
    )
    after = _VersionField(None, required=False, label="Or propose a logged version", empty_label="None")
    pasted = _PastedText(
        required=False,
        max_length=_MOST_PASTED_CHARACTERS,
        label="The proposed request",
        help_text="A JSON body or a curl command. Credentials are masked, and its messages are not kept.",
        widget=forms.Textarea({"rows": 14, "class": "mono", "spellcheck": "false"}),
    )

    def __init__(self, project: Project, data: Any, start: PromptLayout | None, **initial: Any) -> None:
        """`start` fills the request in, to be edited there."""
        request = mask_label(pretty(as_request(start))) if start else ""
        initial["pasted"] = "" if has_digests(request) else request
        super().__init__(data, label_suffix="", initial=initial)
        if request and not initial["pasted"]:
            self.fields["pasted"].help_text = "Text not kept, so there is none to edit. Choose a logged version."
        self.project = project
        versions: QuerySet[LayoutVersion] = project.layout_versions.defer("stored_layout", "stored_savings")
        for name in ("before", "after"):
            self.fields[name].queryset = versions.order_by("kind", "-number")  # type: ignore[attr-defined]

    def proposal(self, previous: Revision | None = None) -> Proposal:
        before, after, pasted = (self.cleaned_data[name] for name in ("before", "after", "pasted"))
        if after and pasted.replace("\r\n", "\n") == self.initial["pasted"]:
            pasted = ""
        if bool(after) == bool(pasted):
            raise ReviewError("Either paste a request or choose a logged version to propose.")
        is_untouched = pasted.replace("\r\n", "\n").strip() == self.initial["pasted"]
        if pasted and is_untouched and previous and previous.content.steps and not before:
            return repeated(previous)
        if pasted:
            return from_paste(self.project, pasted, before, previous)
        before = before or (compared_version(previous) if previous else None)
        earlier = self.project.layout_versions.filter(kind=after.kind, number__lt=after.number).order_by("number")
        if not (before := before or earlier.last()):
            raise ReviewError("That version has no earlier one. Choose one to compare it with.")
        return from_versions(before, after)
