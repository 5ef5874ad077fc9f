"""The one error type that reaches users."""

REFUSED = 1
USAGE = 2


class TesError(Exception):
    """What went wrong, in one line, and the next step."""

    def __init__(self, message: str, hint: str = "", *, code: int = REFUSED) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.code = code

    @property
    def line(self) -> str:
        """The message and the hint together, for where there is room for only one line."""
        return f"{self.message}. {self.hint}".rstrip()


class UsageError(TesError):
    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint, code=USAGE)
