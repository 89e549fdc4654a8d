"""Record Claude API calls for Prefix Inspector, from inside the Anthropic SDK."""

from prefix_capture.context import conversation, labels
from prefix_capture.middleware import Capture

__all__ = ["Capture", "conversation", "labels"]
