"""What `fix` answers: the cause of a flake, and a patch or a refusal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field

from bot.trials.request import Name

ORIGINAL_SEED = -1  # stands for the run in which a test's own seed was left alone


class FixDecision(StrEnum):
    PATCH = "patch"
    REFUSE = "refuse"
    NONE = "none"


class FlakeCause(StrEnum):
    """Why a test fails now and then. The first three have a patch."""

    ROUNDING = "rounding"
    SAMPLING = "sampling"  # the scatter of a statistic, as in a Monte Carlo check
    ORDER = "order"  # state that another test leaves behind
    HASH_ORDER = "hash_order"  # PYTHONHASHSEED
    TIMING = "timing"  # a clock or a race
    INPUT = "input"  # a rare draw that the code rejects, or that meets a singularity
    BUG = "bug"


class RefusalKind(StrEnum):
    """Why there is no patch."""

    NAN = "nan"
    SHAPE = "shape"
    INTEGERS = "integers"
    EXCEPTION = "exception"
    GRADIENT = "gradient"
    WRONG_GRADIENT = "wrong_gradient"
    BROKEN = "broken"
    JUMP = "jump"
    LEANS = "leans"
    CONFINED = "confined"
    IMPRECISE = "imprecise"
    HEAVY_TAIL = "heavy_tail"
    HIDES_FAULT = "hides_fault"
    CI_WORSE = "ci_worse"
    RAISED_BEFORE = "raised_before"
    TOO_FEW_RUNS = "too_few_runs"
    CANNOT_EDIT = "cannot_edit"
    NOT_VERIFIED = "not_verified"
    HASH_ORDER = "hash_order"
    CLOCK = "clock"
    RACE = "race"  # one seed gives both right and wrong numbers
    UNREPEATABLE = "unrepeatable"  # one seed both passes and fails, in some other way
    IGNORED_SEED = "ignored_seed"
    LEAKED_STATE = "leaked_state"  # that no patch can put back
    NEEDS_OTHER_TEST = "needs_other_test"  # it fails alone, and passes after another

    @property
    def suggests_bug(self) -> bool:
        return self in _SIGNS_OF_A_BUG


_SIGNS_OF_A_BUG = (
    RefusalKind.NAN,
    RefusalKind.SHAPE,
    RefusalKind.INTEGERS,
    RefusalKind.WRONG_GRADIENT,
    RefusalKind.BROKEN,
    RefusalKind.JUMP,
    RefusalKind.LEANS,
    RefusalKind.CONFINED,
    RefusalKind.IMPRECISE,
    RefusalKind.IGNORED_SEED,
    RefusalKind.RACE,
)
# The other kinds say nothing of the cause by themselves.
_CAUSES = dict.fromkeys(_SIGNS_OF_A_BUG, FlakeCause.BUG) | {
    RefusalKind.GRADIENT: FlakeCause.INPUT,
    RefusalKind.HEAVY_TAIL: FlakeCause.INPUT,
    RefusalKind.HASH_ORDER: FlakeCause.HASH_ORDER,
    RefusalKind.CLOCK: FlakeCause.TIMING,
    RefusalKind.RACE: FlakeCause.TIMING,
    RefusalKind.UNREPEATABLE: FlakeCause.TIMING,
    RefusalKind.LEAKED_STATE: FlakeCause.ORDER,
    RefusalKind.NEEDS_OTHER_TEST: FlakeCause.ORDER,
}


@dataclass(frozen=True)
class Refusal:
    """A decision not to patch. It is a result, and no error."""

    kind: RefusalKind
    reason: str
    next_step: str
    seed: int | None = None  # of the run that shows it best
    cause: FlakeCause | None = None  # where the kind alone does not tell it


class ChangeRecord(BaseModel):
    """The base of all that a change is made of. It may come from a remote trial, so unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Change(ChangeRecord):
    """One edit, as data. The patch is derived from it, and each remedy has a kind of its own."""

    kind: str
    file: Name
    line: int = Field(ge=1)


@dataclass(frozen=True, kw_only=True)
class FixProposal:
    """The answer of `fix` for one test: a patch, a refusal, or nothing to do. Its fields are the keys of `--json`."""

    test: str
    decision: FixDecision
    reason: str
    cause: FlakeCause | None = None
    next_step: str = ""
    ground: RefusalKind | None = None  # the kind of refusal, under the name that `--json` gives it
    bug: bool = False  # refused because it looks like a fault in the code, not like noise or a weak test
    verified: bool = False
    evidence: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    diff: str = ""
    texts: Mapping[str, bytes] = field(default_factory=dict)  # the patched files, whole
    originals: Mapping[str, bytes] = field(default_factory=dict)  # those files as they were measured
    runs: int = 0  # before the patch
    failures: int = 0
    seed: int | None = None  # of a run that failed
    offset_seeds: bool = False  # in that run, the seeds that the test sets were shifted
    repeat: str | None = None  # the command that repeats that run
    after: tuple[str, ...] = ()  # the tests that make it fail, if they run first

    def document(self) -> dict[str, object]:
        """The proposal as `--json` prints it. `parse_changes` takes its changes back."""
        shown = {name: value for name, value in vars(self).items() if name not in ("texts", "originals")}
        return shown | {"changes": [change.model_dump() for change in self.changes]}


def refused(test: str, refusal: Refusal) -> FixProposal:
    cause = refusal.cause or _CAUSES.get(refusal.kind)
    return FixProposal(
        test=test,
        decision=FixDecision.REFUSE,
        reason=refusal.reason,
        cause=cause,
        next_step=refusal.next_step,
        ground=refusal.kind,
        bug=refusal.kind.suggests_bug or cause is FlakeCause.BUG,
        seed=refusal.seed,
    )


def nothing_to_patch(test: str, reason: str, next_step: str = "") -> FixProposal:
    return FixProposal(test=test, decision=FixDecision.NONE, reason=reason, next_step=next_step)
