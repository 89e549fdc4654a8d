"""Edits made by hand. Each finds its place by content, so one made on a single call can apply to many.

A tool is found by its definition or name, a system block by the same or the most similar text, a message's block by its
content or tool call id, and a breakpoint near the end by its distance from the end.
"""

from inspector.engine.edits.blocks import (
    DropThinking,
    EditText,
    InsertBlock,
    MoveBlock,
    RemoveBlock,
    ReplaceBlock,
    SetBreakpoint,
)
from inspector.engine.edits.body import ReplaceBody, ReplaceSection, SetBetas, SetSetting, SpliceMessages
from inspector.engine.edits.edit import EditError

Edit = (
    EditText
    | ReplaceBlock
    | InsertBlock
    | RemoveBlock
    | MoveBlock
    | SetBreakpoint
    | DropThinking
    | SpliceMessages
    | ReplaceSection
    | SetSetting
    | SetBetas
    | ReplaceBody
)

__all__ = ["Edit", "EditError"]
