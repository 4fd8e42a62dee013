"""A failure with its framing taken off: what was raised, and where."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TracebackFrame:
    """One call of a traceback, with as much as the text shows of it."""

    file: str
    line: int | None = None
    function: str | None = None
    source: str | None = None  # the statement's first line


@dataclass(frozen=True, slots=True)
class RaisedError:
    """An exception, or a failed check of a C++ test.

    `message` holds no source lines or locals, so nothing in those can pass for an assertion's words.
    """

    message: str
    exception: str | None = None
    frames: tuple[TracebackFrame, ...] = ()  # outermost first
    cause: "RaisedError | None" = None  # `raise ... from cause`
    within: str = ""  # what tells it from others where its frames do not, such as a notebook's cell

    @property
    def short_exception(self) -> str:
        """The exception's name without its module."""
        return (self.exception or "").rpartition(".")[2]

    @property
    def assert_account(self) -> str | None:
        """pytest's account of a failed `assert`, from after that word. A message of the author's own may come first."""
        _, found, account = f"\n{self.message}".partition("\nassert ")
        return account if found else None

    def causes(self) -> list["RaisedError"]:
        """The exceptions that caused this one, nearest first."""
        if self.cause is None:
            return []
        return [self.cause, *self.cause.causes()]

    def passed_through(self, folder: str) -> bool:
        """Whether the traceback shows a file in a folder of this name."""
        return any(f"/{folder}/" in f"/{frame.file}" for frame in self.frames)

    def called(self, name: str) -> bool:
        """Whether the traceback shows a function of this name, or a call of it."""
        return any(frame.function == name or f"{name}(" in (frame.source or "") for frame in self.frames)
