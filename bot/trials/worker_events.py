"""Turns the events that a worker's probe sends into runs and reports. bot/probe/protocol.py describes the events."""

from dataclasses import dataclass, field, replace
from typing import Any

from bot.probe.protocol import Event, RunEvent, Site
from bot.trials.model import RunStatus, TrialRun
from bot.trials.readings import (
    AssertionSample,
    AssertionSite,
    BoundSample,
    Element,
    PlantedFault,
    StackFrame,
    ToleranceRule,
)
from collectors.masking.text import mask
from collectors.records import Failure
from collectors.signatures import read_failure


@dataclass(slots=True)
class WorkerReports:
    """What all of a trial's workers report besides their runs."""

    errors: dict[str, Failure] = field(default_factory=dict)  # by the file that could not be imported
    skipped_files: dict[str, str] = field(default_factory=dict)
    loaded_edits: set[str] = field(default_factory=set)  # real paths
    failed_teardowns: set[str] = field(default_factory=set)  # tests after which a kept fixture could not be torn down
    notes: dict[str, None] = field(default_factory=dict)  # an ordered set

    def add_note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def add_event(self, event: Event) -> None:
        """Takes in an event that is about the tests. Any other is ignored."""
        if event["event"] == "loaded":
            self.loaded_edits.add(event["path"])
        elif event["event"] == "error":
            self.errors[event["file"]] = read_failure(event["text"])
        elif event["event"] == "skipped":
            self.skipped_files[event["file"]] = mask(event["reason"])
        elif event["event"] == "note":
            self.add_note(event["text"])
        elif event["event"] == "teardown":
            self.failed_teardowns.add(event["test"])
            last_line = mask(event["text"]).strip().splitlines()[-1]
            self.add_note(f"A shared fixture failed to tear down after {event['test']}: {last_line}")


class EventReader:
    """Reads the runs of one worker. It remembers that worker's sites, which are spelt out once and then numbered."""

    def __init__(self, process: int, hash_seed: int | None) -> None:
        self._process = process
        self._hash_seed = hash_seed
        self._sites: list[AssertionSite] = []
        self._repeated = False

    def end_round(self) -> None:
        """Marks all later runs as repeats in their process."""
        self._repeated = True

    def read(self, test: str, seed: int, event: RunEvent) -> TrialRun:
        for site in event["sites"]:
            self._sites.append(_read_site(site))
        failure = None
        if event["failure"] is not None:
            failure = replace(read_failure(event["failure"]), seed=seed)
        ended_by = None
        if event["ended_by"] is not None:
            ended_by = self._sites[event["ended_by"]]
        return TrialRun(
            test=test,
            seed=seed,
            status=RunStatus(event["status"]),
            failure=failure,
            process=self._process,
            seconds=event["seconds"],
            readings=tuple(map(self._read_sample, event["readings"])),
            bounds=tuple(map(self._read_bound, event["bounds"])),
            ended_by=ended_by,
            own_seed=event["own_seed"],
            reason=mask(event["reason"]) if event["reason"] else "",  # most runs have none, and masking takes time
            hash_seed=self._hash_seed,
            repeated=self._repeated,
            withheld=tuple(event["withheld"]),
            observed=event["observed"],
        )

    def lost_run(self, test: str, seed: int, status: RunStatus, failure: Failure, seconds: float) -> TrialRun:
        """Returns the run in which the worker crashed or hung, and for which it sent no event."""
        return TrialRun(
            test=test,
            seed=seed,
            status=status,
            failure=failure,
            process=self._process,
            seconds=seconds,
            hash_seed=self._hash_seed,
            repeated=self._repeated,
        )

    def _read_sample(self, reading: dict[str, Any]) -> AssertionSample:
        # The reading is changed in place, since a trial may have a million of them.
        reading["site"] = self._sites[reading["site"]]
        if reading["worst"]:
            index, actual, desired = reading["worst"]
            reading["worst"] = Element(tuple(index), actual, desired)
        for key in ("caught", "missed"):
            if key in reading:
                reading[key] = frozenset(map(PlantedFault, reading[key]))
        reading["locals"] = tuple(reading.get("locals", ()))
        return AssertionSample(**reading)

    def _read_bound(self, bound: dict[str, Any]) -> BoundSample:
        bound["site"] = self._sites[bound["site"]]
        bound["locals"] = tuple(bound.get("locals", ()))
        return BoundSample(**bound)


def _read_site(site: Site) -> AssertionSite:
    family, frames, rule = site
    return AssertionSite(family=family, frames=tuple(StackFrame(*frame) for frame in frames), rule=ToleranceRule(rule))
