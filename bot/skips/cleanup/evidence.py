"""Gives each skip the notes of its trials. A trial is void once the code that it ran has changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.history.notes import SkipTrialNote, skip_trial_key
from bot.skips.model import Skip
from bot.skips.trial.progress import SkipDecision

VOID = "its tests or its conditions have changed since this trial"


@dataclass(frozen=True)
class PastTrial:
    """What the trials of one skip on one platform have added up to."""

    note: SkipTrialNote
    is_void: bool

    @property
    def platform(self) -> str:
        return self.note["platform"]

    @property
    def decision(self) -> SkipDecision:
        return SkipDecision.NO_EVIDENCE if self.is_void else SkipDecision(self.note["decision"])

    @property
    def passing_parts(self) -> list[str]:
        """Under `narrow`, the methods or types that can go."""
        partial = self.note.get("partial")
        return partial["parts"] if partial else []

    @property
    def tried_code(self) -> list[str]:
        """`FILE@DIGEST` for each file that it ran, as `skips remove --tried` takes them."""
        return [f"{file}@{tried['tests']}" for file, tried in self.note["source"]["files"].items()]

    def document(self) -> dict[str, Any]:
        """Gives the note as JSON. Of a void one, nothing is left that could be taken for evidence."""
        document = {name: value for name, value in self.note.items() if name != "source"} | {"void": self.is_void}
        if self.is_void:
            document |= {"decision": self.decision, "passes": 0, "processes": 0, "partial": None, "failure": None}
            document |= {"problem": VOID, "explanation": VOID}
        return document


def trials_by_skip(
    skips: Iterable[Skip], notes: Iterable[SkipTrialNote], root: Path, known_void: Mapping[str, str]
) -> dict[str, list[PastTrial]]:
    """Gives the trials by each skip's key, the newest first.

    They are checked against the files under `root`. Where those are missing, `known_void` has to do: it has the time
    of each note that was void when the skips were last listed.
    """
    notes_by_key = defaultdict(list)
    for note in sorted(notes, key=lambda note: note["time"], reverse=True):
        notes_by_key[note["key"]].append(note)
    tried = [skip for skip in skips if skip.key in notes_by_key]
    if not tried:
        return {}
    from bot.skips.trial.sources import SourceOfTests  # late: it loads the parsers of Python and C++

    sources = SourceOfTests.under(root)

    def is_void(skip: Skip, note: SkipTrialNote) -> bool:
        if "source" not in note:
            return True
        if sources.read(skip.file) is not None:
            return sources.have_changed(skip, note["source"])
        return known_void.get(skip_trial_key(note["platform"], skip.key)) == note["time"]

    trials = {}
    for skip in sorted(tried, key=lambda skip: skip.file):  # so that each file is parsed once
        trials[skip.key] = [PastTrial(note, is_void(skip, note)) for note in notes_by_key[skip.key]]
    return trials
