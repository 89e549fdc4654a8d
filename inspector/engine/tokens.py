"""Estimate tokens offline."""

from typing import NamedTuple

from inspector.engine.block import Block
from inspector.engine.catalog import Model
from inspector.engine.request import Request


class Overhead(NamedTuple):
    """Tokens that the API adds around the blocks."""

    before_tools: float
    before_messages: float
    per_message: float
    tail: float  # After the last block, so never cached.


def block_tokens(block: Block, model: Model) -> float:
    return len(block.data) / 3.5


def overhead(request: Request, model: Model) -> Overhead:
    hidden = (model.tool_overhead_tokens.auto_none or 300) if request.tools else 0
    return Overhead(hidden, 0, 3, 3)
