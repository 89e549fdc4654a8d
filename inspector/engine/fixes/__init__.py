"""Rewrite logged requests as if the application had been built right.

Fixes stack: `apply_fix(second, analysis.simulate(apply_fix(first, analysis).calls))`.
"""

from inspector.engine.fixes.applying import apply_fix, fix_all
from inspector.engine.fixes.bill import simulated
from inspector.engine.fixes.fix import Fix, Fixed, Mark
from inspector.engine.fixes.offers import Offer, offer
from inspector.engine.fixes.savings import PROJECTION_RULE, Saving, saving
from inspector.engine.fixes.wording import code_change, describe

__all__ = [
    "PROJECTION_RULE",
    "Fix",
    "Fixed",
    "Mark",
    "Offer",
    "Saving",
    "apply_fix",
    "code_change",
    "describe",
    "fix_all",
    "offer",
    "saving",
    "simulated",
]
