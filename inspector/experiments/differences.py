"""Everything that a variant changes in a request, whether or not it reaches the prompt."""

from collections.abc import Iterator

from inspector.conversations.diff import Difference, blocks_diff, request_diff, text_diff
from inspector.engine.call import Call
from inspector.engine.jsondata import Json, pretty
from inspector.engine.prefix import Prefix
from inspector.engine.request import SECTIONS, block_path


def differences(before: Call, after: Call) -> Iterator[Difference]:
    old, new = Prefix(before), Prefix(after)
    for name, spell in (("settings", _settings), ("betas", _betas), ("breakpoints", _breakpoints)):
        if spell(old) != spell(new):
            yield Difference(name, "changed", text_diff(spell(old), spell(new)))
    declared = {part.blocks[0].data for part in old.request.tools}
    for index, tool in enumerate(part.blocks[0] for part in new.request.tools):
        if tool.is_deferred and tool.data not in declared:
            yield Difference(block_path("tools", index), "deferred", blocks_diff(None, tool, 6))
    yield from (found for found in request_diff(old, new) if found.path.startswith(SECTIONS))


def _settings(prefix: Prefix) -> str:
    settings: Json = {name: value for name, value in prefix.request.settings.items() if name not in SECTIONS}
    return pretty(settings) + "\n"


def _betas(prefix: Prefix) -> str:
    return "".join(f"{beta}\n" for beta in sorted(prefix.call.betas or ()))


def _breakpoints(prefix: Prefix) -> str:
    return "".join(f"{point.ttl} on {prefix.slots[point.slot].path}\n" for point in prefix.breakpoints)
