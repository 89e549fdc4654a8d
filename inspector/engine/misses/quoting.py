"""Differences and log text, as they are quoted in an explanation."""

from inspector.engine.calls.hashed import NOT_KEPT, has_digests, without_hashed
from inspector.engine.verdict import Change, How


def describe(change: Change) -> str:
    """One difference in a line."""
    where = f"`{change.path}{'.' if change.field else ''}{change.field}`"
    if change.hashed:
        return _of_hashed(change, where)
    if change.position:
        where += f", {change.position}"
    if change.how is How.REMOVED and NOT_KEPT in change.before:
        return f"{where}: what stood here is gone (text not kept)."
    if NOT_KEPT in change.before and change.before == change.after:
        return f"{where} {'has moved' if change.how is How.MOVED else 'differs'} (text not kept)."
    if change.how is How.REMOVED and change.before:
        return f"{where}: “{one_line(change.before)}” is gone."
    if (change.before or change.after) and change.how is not How.FORKED:
        return f"{where}: “{one_line(change.before)}” became “{one_line(change.after)}”."
    if change.how is How.FORKED:
        return f"{where}: the tools were replaced, and so was the system prompt."
    if change.subject and change.path.startswith("tools["):
        verb = {How.REMOVED: "is gone", How.MOVED: "moved"}.get(change.how, "is new")
        tool = "a tool" if has_digests(change.subject) else f"`{one_line(change.subject)}`"
        return f"{where}: {tool} {verb}."
    if change.how in (How.ADDED, How.GREW, How.RETURNED, How.HOISTED):
        return f"{where} is new."
    return f"{where}: {'blocks were moved' if change.how is How.MOVED else 'what stood here is gone'}."


def _of_hashed(change: Change, where: str) -> str:
    where = f"{change.position} of {where}" if change.position else where
    if change.how is How.VOLATILE:
        return f"{with_article(change.subject)} differs in {where} (text not kept)."
    return f"There is a difference in {where} (text not kept)."


def with_article(kind: str) -> str:
    """For the kind of a volatile value, at the start of a sentence."""
    return f"{'An' if kind == 'id' else 'A'} {one_line(kind)}"


def one_line(text: str) -> str:
    """Quoted log text, with nothing in it that could pass for our markup or drive a terminal."""
    shown = without_hashed(text).replace("`", "ˋ").replace("\n", "↵")
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in shown)
