class ReviewError(Exception):
    """The message says what cannot be done and why, in words fit for the page."""


class ConflictError(ReviewError):
    """Someone else got there first."""
