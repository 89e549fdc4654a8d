from inspector.engine.examples import Example, call
from inspector.engine.misses import advice
from inspector.engine.misses.cause import Pattern, Wording
from inspector.engine.misses.content import ContentCause
from inspector.engine.verdict import Verdict

_ADVICE = {
    "images": "The first image invalidates earlier messages once. Later images are ordinary appends.",
    "workspace": "Workspaces share no cache. Keep a conversation on one key.",
    "platform": "Platforms share no cache. Keep a conversation on one route.",
}


class SettingChanged(ContentCause):
    name = "setting_changed"
    wording = Wording(
        "A setting that the cache depends on changed.",
        "Hold it steady for the whole conversation. Some models let you change the effort with a system message.",
    )
    for_example = "One turn sets `tool_choice`, or raises the effort."
    why_no_fix = "No message can stand in for this setting, and holding it steady would change the replies."

    def word(self, verdict: Verdict, pattern: Pattern) -> Wording:
        summary = f"`{verdict.place}` changed."
        if verdict.place == "output_config.effort":
            return Wording(
                summary,
                advice.EFFORT_BY_MESSAGE,
                "Hold effort steady for the whole conversation. This model has no per-message effort.",
            )
        usual = f"Hold `{verdict.place}` steady for the whole conversation."
        return Wording(summary, _ADVICE.get(verdict.place or "", usual))

    def example(self) -> Example:
        return [call(turn, tool_choice={"type": "tool", "name": name}) for turn, name in ((3, "track"), (4, "weigh"))]
