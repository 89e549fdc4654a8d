"""A call's labels, as they are kept."""

from itertools import islice
from typing import Any

from inspector.engine.calls.call import APP_LABEL
from inspector.engine.calls.implied_labels import LONGEST_VALUE
from inspector.engine.jsondata import as_dict, dumps
from inspector.formats.masking import mask_label, mask_value

MOST_LABELS = 16
LONGEST_NAME = 64


def labels_of(given: Any) -> dict[str, str]:
    """Masked, and within the limits. Numbers and booleans become text; other values and empty ones are dropped."""
    usable = (
        (name, value if isinstance(value, str) else dumps(value).decode())
        for name, value in sorted(as_dict(given).items(), key=lambda label: label[0] != APP_LABEL)
        if name and value != "" and isinstance(value, str | int | float)
    )
    # Masked as one object, since a name such as `api_key` tells that its value is a secret.
    masked = mask_value(dict(islice(usable, MOST_LABELS)))
    return {mask_label(name)[:LONGEST_NAME]: mask_label(value)[:LONGEST_VALUE] for name, value in masked.items()}
