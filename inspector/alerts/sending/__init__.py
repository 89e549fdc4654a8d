"""The ways by which a message leaves. Each makes one try, and raises `NotDelivered`."""


class NotDelivered(Exception):
    """Its text is shown to members, so it quotes neither the address nor the receiver."""

    def __init__(self, problem: str, *, final: bool = False, retry_after: int = 0) -> None:
        super().__init__(problem)
        self.final = final  # Another try would end the same way.
        self.retry_after = retry_after  # The seconds that the receiver asked for.
