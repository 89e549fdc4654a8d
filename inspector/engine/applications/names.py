"""What applications are called."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from inspector.engine.cache.context import head_slots
from inspector.engine.calls.call import Call
from inspector.engine.diff.volatile import VOLATILE_VALUE
from inspector.engine.figures import counted
from inspector.engine.jsondata import as_text
from inspector.engine.misses.quoting import one_line
from inspector.engine.replay_state import Archive, whole_call
from inspector.engine.verdict import Verdict

SENT_ONCE = "Prompts that are sent once"
_LONGEST_NAME = 48
_LINES_TRIED = 8


@dataclass(frozen=True)
class Application:
    key: int  # `Verdict.application`.
    label: str  # Its `app` label, if it has one.
    prompt: str  # How its system prompt begins, or else its tools or its client.
    more_words: str = ""  # How its next block begins, or else its tools.
    mark: str = ""  # What tells it from others of the same name.

    def __str__(self) -> str:
        return self.title

    @property
    def id(self) -> str:
        return id_of(self.key)

    @property
    def name(self) -> str:
        return self.label or self.title

    @property
    def title(self) -> str:
        """The name, and whatever else it takes to tell it from the others of its log."""
        if not self.mark:
            return self.label or self.prompt
        return f"{self.label}: {self.mark}" if self.label else f"{self.prompt} ({self.mark})"

    @property
    def public_name(self) -> str:
        """Holds no text of any prompt."""
        return self.label or (f"application {self.id[:6]}" if self.key else "unlabelled traffic")

    def without_words(self) -> "Application":
        """The same, with no text of its prompt in any of its names."""
        return Application(self.key, self.label, replace(self, label="").public_name)


def id_of(key: int) -> str:
    """An application's key, for addresses and reports."""
    return f"{key:015x}"


def key_of_id(text: str) -> int | None:
    """None for a text that is no id, such as an `app` label."""
    return int(text, 16) if re.fullmatch("[0-9a-f]{15}", text) else None


def applications(verdicts: Iterable[Verdict], archive: Archive) -> dict[int, Application]:
    """By key. Each is named after the first of its calls among these."""
    found: dict[int, Application] = {}
    for verdict in verdicts:
        if (key := verdict.application) not in found:
            found[key] = application_of(verdict, whole_call(archive, verdict))
    return told_apart(found.values())


def application_of(verdict: Verdict, call: Call) -> Application:
    return Application(verdict.application, one_line(verdict.app), *map(one_line, _descriptions(call)[:2]))


def told_apart(found: Collection[Application]) -> dict[int, Application]:
    """Namesakes get the first of their descriptions that none of the others has."""
    taken = Counter((one.label or one.prompt, words) for one in found for words in dict.fromkeys(_marks(one)))
    return {
        one.key: replace(one, mark=next(words for words in _marks(one) if taken[one.label or one.prompt, words] == 1))
        for one in found
    }


def _marks(one: Application) -> list[str]:
    return ["", one.prompt if one.label else "", one.more_words, one.id[:4], one.id]


def _descriptions(call: Call) -> list[str]:
    """How each block of the system prompt begins, and then the tools."""
    if call.request is None:
        return [call.client.partition("/")[0] or "Calls without a request"]
    tools, system = head_slots(call, call.request)
    if call.hashed_with:
        told_by = f" from {call.caller}" if call.caller else f" with {counted(len(tools), 'tool')}" * bool(tools)
        return [f"Prompt{told_by}, text not kept"]
    found = [words for slot in system if (words := _first_words(as_text(slot.block.value.get("text"))))]
    found.sort(key=_has_time_or_id)
    if tools:
        found.append(_shortened(f"Tools {', '.join(sorted(slot.block.name for slot in tools))}"))
    return found or ["No system prompt"]


def _first_words(text: str) -> str:
    lines = list(islice(filter(None, (line.strip("# \t") for line in text.splitlines())), _LINES_TRIED))
    telling = (line for line in lines if " " in line and not _has_time_or_id(line[:_LONGEST_NAME]))
    return _shortened(next(telling, lines[0])) if lines else ""


def _has_time_or_id(text: str) -> bool:
    return any(value.lastgroup != "counter" for value in VOLATILE_VALUE.finditer(text))


def _shortened(text: str) -> str:
    sentence = text[: _LONGEST_NAME + 1].partition(". ")[0].removesuffix(".")
    if len(sentence) < _LONGEST_NAME:
        return sentence
    return f"{(sentence.rpartition(' ')[0] or sentence[:-1]).rstrip(',;:')}…"
