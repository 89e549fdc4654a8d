"""The calls that a report or a page is about, as the command line, the pages and the API all spell them."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from inspector.engine.applications.names import id_of
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.catalog import catalog
from inspector.engine.jsondata import printable
from inspector.engine.verdict import Verdict

BY_APPLICATION, BY_MODEL, BY_DAY = "application", "model", "day"
MOST_CONDITIONS = 50

_LONGEST_TEXT = 300
_DAY = timedelta(days=1)
_AGO = re.compile(r"(\d{1,6}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPACED_ZONE = re.compile(r"(T[\d:.]+) (\d\d:?\d\d)$")  # An address turns a bare + into a space.
_YEARS = range(1970, 3000)


class SelectionError(ValueError):
    """Its message is fit for a user."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field  # The flag or query parameter at fault.


@dataclass(frozen=True)
class Selection:
    """A call is selected if it meets every part. The whole log is replayed all the same."""

    since: datetime | None = None  # Included.
    until: datetime | None = None  # Not included.
    application: str = ""  # An `app` label, or an application's id.
    model: str = ""  # As `Verdict.model` spells it.
    # Names and values. Of several values for one name, any will do. An empty value asks for calls without that label.
    labels: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(
        cls,
        since: str = "",
        until: str = "",
        application: str = "",
        model: str = "",
        where: Iterable[str] = (),
        *,
        now: datetime | None = None,
    ) -> "Selection":
        """Empty texts ask for nothing. Raises SelectionError.

        A time without a zone is in UTC, a date in `until` includes that day, and `7d` counts back from `now`.
        """
        now = now or datetime.now(UTC)
        start, end = _moment("since", since, now), _moment("until", until, now)
        if start and end and start >= end:
            raise SelectionError("until", f"The end, {until.strip()}, is not after the start, {since.strip()}.")
        pairs = [_condition(text) for text in where if text.strip()]
        if len(pairs) > MOST_CONDITIONS:
            raise SelectionError("where", f"Give at most {MOST_CONDITIONS} conditions.")
        named = [*filter(None, [_text("model", model)]), *(value for name, value in pairs if name == BY_MODEL)]
        if len(models := {catalog().find(name).id for name in named}) > 1 or "" in named:
            raise SelectionError("model", "Name one model. To compare models, group by model.")
        labels = dict.fromkeys(pair for pair in pairs if pair[0] != BY_MODEL)
        application, apps = _text("application", application), [value for name, value in labels if name == APP_LABEL]
        if not application and len(apps) == 1 and (application := apps[0]):
            del labels[APP_LABEL, application]
        return cls(start, end, application, min(models, default=""), tuple(labels))

    def parameters(self) -> list[tuple[str, str]]:
        """For `urlencode`. `parse` reads them back as this selection."""
        texts = {
            "since": _spelled(self.since, timedelta()),
            "until": _spelled(self.until, _DAY),
            "application": self.application,
            "model": self.model,
        }
        return [*((name, text) for name, text in texts.items() if text), *(("where", "=".join(p)) for p in self.labels)]

    @property
    def narrows(self) -> bool:
        return self != EVERYTHING

    @property
    def values_by_label(self) -> dict[str, list[str]]:
        wanted: dict[str, list[str]] = {}
        for name, value in self.labels:
            wanted.setdefault(name, []).append(value)
        return wanted

    def selects(self, verdict: Verdict, labels: Mapping[str, str]) -> bool:
        """`labels` are the call's `all_labels`."""
        return (
            self.covers(verdict.started)
            and self.model in ("", verdict.model)
            and (not self.application or self.application in (verdict.app, id_of(verdict.application)))
            and self.accepts(labels)
        )

    def covers(self, started: float | None) -> bool:
        """A call without a time lies in no stretch of time."""
        if started is None:
            return not (self.since or self.until)
        return not (
            (self.since and started < self.since.timestamp()) or (self.until and started >= self.until.timestamp())
        )

    def accepts(self, labels: Mapping[str, str]) -> bool:
        return all((name, labels.get(name, "")) in self.labels for name, _ in self.labels)

    def __str__(self) -> str:
        """Such as `from 9 Dec 2026 14:00 UTC, application support, release 1.4.0 or 1.4.1`."""
        parts = [f"from {_in_words(self.since, timedelta())}"] if self.since else []
        if self.until:
            parts.append(f"{'through' if _is_midnight(self.until) else 'before'} {_in_words(self.until, _DAY)}")
        wanted = {BY_APPLICATION: [self.application], BY_MODEL: [self.model]}
        wanted = {name: values for name, values in wanted.items() if any(values)} | self.values_by_label
        parts += [f"{name} {' or '.join(one or '(none)' for one in values)}" for name, values in wanted.items()]
        return ", ".join(parts)


EVERYTHING = Selection()


def parse_by(text: str) -> str:
    """`application`, `model`, `day`, a label's name, or empty for no grouping. Raises SelectionError."""
    if "=" in (name := _text("by", text)):
        raise SelectionError("by", "Group by application, model, day or the name of a label, without a value.")
    return name


def _text(field: str, text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise SelectionError(field, f"“{printable(text[:20])}…” is longer than {_LONGEST_TEXT} characters.")
    return printable(text.strip())


def _condition(text: str) -> tuple[str, str]:
    name, equals, value = (text := _text("where", text)).partition("=")
    if not (equals and name):
        raise SelectionError("where", f"“{text}” is not KEY=VALUE, as in release=1.4.0.")
    return APP_LABEL if name.strip() == BY_APPLICATION else name.strip(), value.strip()


def _moment(field: str, text: str, now: datetime) -> datetime | None:
    if not (text := _text(field, text)):
        return None
    with suppress(ValueError, OverflowError):
        if (found := _read(text, now, _DAY if field == "until" else timedelta())).year in _YEARS:
            return found
    raise SelectionError(
        field, f"“{text}” is not a time. Write it like 2026-12-09, 2026-12-09T14:00Z, or 24h or 7d for that long ago."
    )


def _read(text: str, now: datetime, added_to_a_date: timedelta) -> datetime:
    if ago := _AGO.fullmatch(text):
        return now.replace(microsecond=0) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time(), UTC) + added_to_a_date
    found = datetime.fromisoformat(_SPACED_ZONE.sub(r"\1+\2", text.upper().removesuffix("UTC").strip()))
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def _is_midnight(moment: datetime) -> bool:
    return moment.astimezone(UTC).time() == time()


def _spelled(moment: datetime | None, added_to_a_date: timedelta) -> str:
    if moment is None:
        return ""
    moment = moment.astimezone(UTC)
    if _is_midnight(moment):
        return (moment - added_to_a_date).date().isoformat()
    return moment.isoformat(timespec="auto" if moment.second or moment.microsecond else "minutes")[:-6] + "Z"


def _in_words(moment: datetime, added_to_a_date: timedelta) -> str:
    moment = moment.astimezone(UTC)
    if _is_midnight(moment):
        moment -= added_to_a_date
        return f"{moment.day} {moment:%b %Y} UTC"
    return f"{moment.day} {moment:%b %Y %H:%M}{f':{moment:%S}' if moment.second else ''} UTC"
