import pytest

from inspector.engine.edits.wording import text_change
from inspector.experiments.steps import without_logged_words

PROMPT = "You help Ann.\nTime: 09:02\nBe kind to all who write, and be brief about it."


@pytest.mark.parametrize(
    ("after", "label"),
    [
        (PROMPT.replace("Time: 09:02\n", ""), "Remove “Time: 09:02” from system[0]"),
        (PROMPT + " Sign it.", "Insert “Sign it.” into system[0]"),
        (PROMPT.replace("kind to all", "rude to none"), "Replace “kind to all” with “rude to none” in system[0]"),
        (PROMPT.replace("Time: 09:02\n", "") + "\nTime: 09:02", "Move “Time: 09:02” within system[0]"),
        (PROMPT.replace("\n", "\n\n"), "Change the spacing of system[0]"),
        (
            PROMPT.replace("Ann", "Bo").replace("brief", "quick"),
            "Replace “Ann.” with “Bo.” in system[0], and 1 more change",
        ),
    ],
)
def test_a_change_of_text_is_told_by_what_it_did(after, label):
    assert text_change(PROMPT, after, "system[0]") == label


@pytest.mark.parametrize(
    "logged", ["Ann", "Ann” from Ann", "Ann in “Ann”", "Ann to {Ann", "the tool Ann", "Ann\n" * 99]
)
@pytest.mark.parametrize(("name", "left"), [("system[0]", "system[0]"), ("the tool Ann", "a tool")])
def test_retention_takes_every_quotation(logged, name, left):
    changes = (logged, ""), ("", logged), (logged, "Anna")
    assert [without_logged_words(text_change(*change, name)) for change in changes] == [
        f"Remove text from {left}",
        f"Insert text into {left}",
        f"Replace text in {left}",
    ]


def test_a_label_that_was_stored_earlier_stays():
    assert without_logged_words("Edit system[0]") == "Edit system[0]"
