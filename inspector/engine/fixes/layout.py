"""Replace every breakpoint with those of a policy."""

from inspector.engine.calls.call import Loss
from inspector.engine.catalog import catalog
from inspector.engine.causes.no_breakpoint import NoBreakpoint
from inspector.engine.examples import Example
from inspector.engine.fixing.fix import Fix, Fixer
from inspector.engine.policies.places import breakpoints_for, places_in, ttls_by_place
from inspector.engine.policies.policy import BreakpointPlace, in_words
from inspector.engine.policies.search import USUAL
from inspector.engine.rewrite.log import Rewrite
from inspector.engine.rewrite.markers import with_breakpoints


class ApplyPolicy(Fixer):
    """No cause asks for it, so `--fix all` never tries it."""

    name = "layout"
    title = "Replace every breakpoint with the cheapest rule"
    order = 80
    only_markers = True

    def apply(self, rewrite: Rewrite, fix: Fix) -> None:
        analysis, places = rewrite.analysis, places_in(rewrite.analysis)
        asks_automatic = any(rule.place == "automatic" for rule in fix.policy)
        for index in rewrite.editable(Loss.MARKERS):
            prefix = analysis.prefix(index)
            points = breakpoints_for(fix.policy, places.of(index, prefix))
            # Where the platform has no top-level field, the same breakpoint is spelled out.
            top_level = points and asks_automatic and catalog().facts.platforms[prefix.call.platform].automatic_caching
            automatic = points.pop().ttl if top_level else None
            rewrite.edit(index, with_breakpoints(prefix.request, ttls_by_place(prefix, points), automatic))

    def words(self, fix: Fix) -> tuple[str, str]:
        if not fix.policy:
            return "Turn caching off", "Remove every `cache_control`."
        places = {rule.place for rule in fix.policy}
        change = f"Remove every `cache_control`, and set these: {in_words(fix.policy, fix.blocks)}."
        if "lasting" in places:
            change += " A block lasts if the next call will repeat it."
        if places == {"automatic"}:
            for_an_hour = any(rule.ttl == "1h" for rule in fix.policy)
            return "Use automatic caching" + (" for an hour" if for_an_hour else ""), change
        if fix.policy == USUAL:
            return "Cache all that lasts for 5m", change
        return f"Cache for {in_words(fix.policy)}".replace("`", ""), change

    def places(self, fix: Fix) -> tuple[BreakpointPlace, ...]:
        return tuple(rule.place for rule in fix.policy if rule.place != "automatic")

    def example(self) -> Example:
        return NoBreakpoint().example()
