"""What `flakewarden review` reports from a pull request's own run. A fork can have written anything there."""

from dataclasses import dataclass

from pydantic import Field

from bot.policy.verification.choice import MAX_VERIFIED_TESTS
from bot.trials.request import Line, Sentence, TrialData, VerifyOutcome


class ReviewedTest(TrialData):
    test: Line
    outcome: VerifyOutcome | None = None
    problem: Sentence | None = None  # why it has none


class ReviewReport(TrialData):
    tests: tuple[ReviewedTest, ...] = Field((), max_length=MAX_VERIFIED_TESTS)


@dataclass(frozen=True, slots=True)
class OwnRun:
    report: ReviewReport | None  # None: it cannot be read
    url: str | None
