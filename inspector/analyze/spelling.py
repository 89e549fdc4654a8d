"""What the reports for a terminal and for a pull request spell alike."""

from inspector.engine.calls.call import Source
from inspector.engine.figures import period
from inspector.engine.reports.findings import Finding

PREDICTED = "≈ marks figures that rest on predictions, because some calls have no reported usage."


def file_and_line(source: Source) -> str:
    return f"{source.file}:{source.line}"


def escaped(text: str) -> str:
    """Names come from the log, and an escape sequence in one must not reach a terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def where_and_when(finding: Finding, caller: str) -> str:
    when = f", {period(finding.first_seen, finding.last_seen)}" if finding.first_seen and finding.last_seen else ""
    return f"In “{finding.application}”{f' at {caller}' if caller else ''}{when}."
