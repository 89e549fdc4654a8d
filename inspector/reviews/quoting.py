"""Which call a revision quotes. Retention counts from that one, and a version's first call is often the next to go."""

from msgspec.structs import replace

from inspector.engine.calls.call import Call
from inspector.engine.layouts.pairing import same_text
from inspector.engine.layouts.prompt import Item, PromptLayout, layout_of


def as_sent_by(layout: PromptLayout, call: Call) -> PromptLayout | None:
    """With this call's times and ids in the blocks that vary. None if those differ in more than that."""
    sent = {item.path: item.data for item in layout_of(call).items}
    items: list[Item] = []
    for item in layout.items:
        own = item if item.is_cached and not item.variation else replace(item, data=sent.get(item.path, b"{}"))
        if (item.variation and item.variation.free) or not same_text(item, own):
            return None
        items.append(own)
    return replace(layout, items=tuple(items))
