"""Follows the watched assertions that fail in one run: which of them ended the test, and which it is carried past."""

from __future__ import annotations

import linecache
import traceback
from typing import NamedTuple

from ..frames import ProjectCode
from ..protocol import Instructions, Site

_MAX_LINES_IN_A_STATEMENT = 10


class CarriedFailure(NamedTuple):
    """A failed assertion that the test was carried past, as the trial asked."""

    site_number: int
    traceback: str


class FailedSites:
    """The failures of the present run. `site_numbers` is the recorder's own table, which grows."""

    def __init__(self, project: ProjectCode, instructions: Instructions, site_numbers: dict[Site, int]) -> None:
        self._project = project
        self._site_numbers = site_numbers
        # JSON has turned the tuples into lists, which cannot be hashed.
        self._carry_past = {(family, tuple(map(tuple, lines))) for family, lines in instructions["carry_past"]}
        self._last_failure: tuple[Site, BaseException | None] | None = None  # a predicate fails with no error
        self.carried: CarriedFailure | None = None  # the first

    def clear(self) -> None:
        self._last_failure = None
        self.carried = None

    def note(self, site: Site, error: BaseException | None) -> bool:
        """Remembers a failed call, and says whether the test is to be carried past it."""
        family, frames, _ = site
        lines = tuple((file, line) for file, line, *_ in frames)
        is_mismatch = error is None or isinstance(error, AssertionError)
        if not is_mismatch or (family, lines) not in self._carry_past:
            self._last_failure = site, error
            return False
        if self.carried is None:
            self.carried = CarriedFailure(self._site_numbers[site], _traceback_of(site, error))
        return True

    def site_that_raised(self, error: BaseException | None) -> int | None:
        """Returns the site whose failure is the one that ended the test, and not one that the test expected."""
        if error is None or self._last_failure is None:
            return None
        site, raised = self._last_failure
        if raised is None:
            # A predicate only returned False: the error has to come from the statement that it is in.
            is_cause = isinstance(error, AssertionError) and self._was_raised_at(site, error)
        elif raised is error:
            is_cause = True
        else:
            # A wrapper may raise its own error in place of the assertion's.
            is_cause = isinstance(error, AssertionError) and raised is error.__context__
        return self._site_numbers[site] if is_cause else None

    def _was_raised_at(self, site: Site, error: BaseException) -> bool:
        """Says whether the project's last frame in the traceback is in a statement that the site goes through."""
        own_steps = [
            (frame.f_code, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if self._project.own_path(frame.f_code.co_filename)
        ]
        if not own_steps:
            return False
        code, error_line = own_steps[-1]
        error_file = self._project.own_path(code.co_filename)
        _, frames, _ = site
        for file, line, function, *_ in frames:
            # The statement may begin some lines above the call. In `if not ...: raise`, the error is one line below.
            is_near = line - _MAX_LINES_IN_A_STATEMENT <= error_line <= line + 1
            if is_near and file == error_file and function == code.co_name:
                return True
        return False


def _traceback_of(site: Site, error: BaseException | None) -> str:
    """Writes the traceback that the failure would have had, if it had ended the test."""
    family, frames, _ = site
    steps = [(file, line, function, linecache.getline(file, line).strip()) for file, line, function, *_ in frames]
    error = error or AssertionError(f"{family} is false")
    lines = traceback.format_list(steps) + traceback.format_exception_only(type(error), error)
    return "Traceback (most recent call last):\n" + "".join(lines)
