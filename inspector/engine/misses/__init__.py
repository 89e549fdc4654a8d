"""Why a call paid again for what it could have read: the evidence, and how each of `engine/causes` is asked.

Between conversations, other tools or another system prompt are taken for another application. A difference is blamed
only if it is one of order, a volatile value, under a tenth of the text, or costs 1,024 shared tokens. A conversation's
last write, a return to an earlier turn, and whatever a log's format lost are never blamed.
"""
