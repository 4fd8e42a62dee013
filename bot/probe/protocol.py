"""The messages between flakewarden (`bot/trials/worker.py`) and the probe in a worker (`worker.py`).

1. flakewarden writes `Instructions` to a JSON file, and starts the worker with that file's path.
2. The worker imports the tests and sends a `CollectedEvent`.
3. flakewarden sends `RoundsRequest`s, and the worker answers each with one `RunEvent` for every test and seed.
4. flakewarden closes the pipe of requests. The worker tears its fixtures down, and sends the event "done".

Requests and events are lines of JSON, each kind on a pipe of its own. The other events may come at any time. Nothing
here is stored, and both sides always come from the same release, so these messages may change freely.
"""

from __future__ import annotations

from typing import Any, Literal, Optional, Tuple, TypedDict, Union

# The fields of `bot.trials.readings.StackFrame`: file, line, function, end line, column and end column.
Frame = Tuple[str, int, str, Optional[int], Optional[int], Optional[int]]

# The fields of `bot.trials.readings.AssertionSite`: family, frames and rule. Both are tuples, since they serve as keys.
Site = Tuple[str, Tuple[Frame, ...], str]


class TrialInstructions(TypedDict):
    """What is the same for every worker of a trial."""

    root: str  # the project's folder
    runner: str  # "pytest", "unittest" or "auto"
    pytest_args: list[str]
    keep_costly_fixtures: bool
    compiled: str  # the folder in which the workers share compiled code
    edits: dict[str, str]  # a file's real path -> the file that holds its new text
    probe: bool  # whether to measure assertions
    offset_seeds: bool
    in_order: bool  # see `bot.trials.model.Trial`
    record_locals: bool
    observers: dict[str, Any]  # by name, each with its options
    carry_past: list[tuple[str, list[tuple[str, int]]]]  # of each site: its family, and its frames' files and lines
    faults_at: list[tuple[str, int | None]]  # a file, and a line or None for all of its lines


class Assignment(TypedDict):
    """What one worker is to import."""

    paths: list[str]  # files and folders; with none, the runner finds the tests itself
    ignore: list[str]  # files whose import has crashed or hung an earlier worker
    import_seed: int


class Instructions(TrialInstructions, Assignment):
    """All that a worker is told when it starts."""

    requests_pipe: int  # a file descriptor
    events_pipe: int
    scratch: str  # a folder of the worker's own
    captured: list[str]  # the files in which pytest is to capture stdout and stderr
    ask_signal: int  # see stopping.py
    insist_signal: int
    withheld: list[str]  # the names of the environment variables that the worker was not given


class RoundsRequest(TypedDict):
    """Asks for one round of these tests with each seed."""

    positions: list[int]  # in `CollectedEvent.tests`
    seeds: list[int]


class ImportingEvent(TypedDict):
    """The import of a file of tests has begun or, with None, has ended."""

    event: Literal["importing"]
    file: str | None


class ImportErrorEvent(TypedDict):
    """A file of tests raised an error when it was imported."""

    event: Literal["error"]
    file: str
    text: str


class SkippedFileEvent(TypedDict):
    """A file of tests skipped itself whole."""

    event: Literal["skipped"]
    file: str
    reason: str


class LoadedEditEvent(TypedDict):
    """The edited text of the file with this real path was imported."""

    event: Literal["loaded"]
    path: str


class CollectedEvent(TypedDict):
    """The worker has imported its tests, and waits for requests."""

    event: Literal["collected"]
    tests: list[str]
    drawing: list[str]  # the tests whose module drew random numbers when it was imported


class RunEvent(TypedDict):
    """One run of one test has ended. The order of the events says which test and seed it was."""

    event: Literal["run"]
    status: str  # the value of a `bot.trials.model.RunStatus`
    failure: str | None  # a traceback
    reason: str  # for a skip or an expected failure
    seconds: float
    own_seed: bool
    withheld: list[str]  # the withheld variables that the test asked for
    sites: list[Site]  # those that are new in this worker: all are numbered from 0, in the order that they are sent
    readings: list[dict[str, Any]]  # the keys are fields of `bot.trials.readings.AssertionSample`; `site` is a number
    bounds: list[dict[str, Any]]  # likewise, of `BoundSample`
    ended_by: int | None  # the number of the site that failed the run
    observed: dict[str, Any]  # by the observer's name


class FailedTeardownEvent(TypedDict):
    """A fixture that was kept after this test's run raised an error when it was torn down at last."""

    event: Literal["teardown"]
    test: str
    text: str


class NoteEvent(TypedDict):
    """A sentence for people."""

    event: Literal["note"]
    text: str


class StoppingEvent(TypedDict):
    """The worker has had the insisting signal, and can still run Python."""

    event: Literal["stopping"]


class DoneEvent(TypedDict):
    """The worker has torn everything down, and is about to exit."""

    event: Literal["done"]


Event = Union[
    ImportingEvent,
    ImportErrorEvent,
    SkippedFileEvent,
    LoadedEditEvent,
    CollectedEvent,
    RunEvent,
    FailedTeardownEvent,
    NoteEvent,
    StoppingEvent,
    DoneEvent,
]
