"""A failure with its framing taken off: what was raised, and where."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TracebackFrame:
    file: str
    line: int | None = None
    function: str | None = None
    source: str | None = None  # the statement's first line


@dataclass(frozen=True, slots=True)
class RaisedError:
    """Holds no source lines or locals in `message`, so nothing in those can pass for an assertion's words."""

    message: str
    exception: str | None = None
    frames: tuple[TracebackFrame, ...] = ()  # outermost first
    cause: "RaisedError | None" = None  # `raise ... from cause`

    @property
    def short_exception(self) -> str:
        return (self.exception or "").rpartition(".")[2]

    def passed_through(self, folder: str) -> bool:
        return any(f"/{folder}/" in f"/{frame.file}" for frame in self.frames)

    def called(self, name: str) -> bool:
        """Whether the traceback shows a function of this name, or a call of it."""
        return any(frame.function == name or f"{name}(" in (frame.source or "") for frame in self.frames)
