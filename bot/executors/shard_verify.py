"""The work of a `verify` trial: judges what a pull request's head does to one flaky test."""

from pathlib import Path

from bot.settings.load import Settings
from bot.support.formatting import cut_end, short_commit
from bot.support.git import GitError, git
from bot.trials.model import MAX_SEED
from bot.trials.request import MAX_EVIDENCE, MAX_SENTENCE, TrialRequest, VerifyOutcome
from bot.verify.model import Verification, VerifyRequest
from bot.verify.verifying import verify_test
from collectors.errors import UserError
from collectors.masking.text import mask


def try_verify(
    request: TrialRequest, folder: Path, python: str | None, settings: Settings, test_program: list[str]
) -> VerifyOutcome:
    assert request.base
    _check_base(folder, request.base)
    verify_request = VerifyRequest(
        folder=folder,
        test=request.tests[0],
        base=request.base,
        python=python,
        # Left to its default, `verify` goes on for a rare failure while the budget lasts.
        runs=None if request.runs == settings.tolerances.runs else request.runs,
        seeds=[seed for seed in request.seeds if seed <= MAX_SEED],
        after=request.after,
        offset_seeds=request.offset_seeds,
        command=test_program or None,
        budget=request.seconds,
    )
    return verify_outcome_of(verify_test(verify_request, settings))


def verify_outcome_of(verification: Verification) -> VerifyOutcome:
    """Leaves out the command that repeats a failure, since the bot shows only commands that it wrote itself."""
    return VerifyOutcome(
        verdict=verification.verdict.value,
        reason=sentence_of(verification.reason),
        next_step=sentence_of(verification.next_step),
        evidence=tuple(sentence_of(line) for line in verification.evidence[:MAX_EVIDENCE]),
        runs_before=verification.before.runs,
        failures_before=verification.before.failures,
        runs_after=verification.after.runs,
        failures_after=verification.after.failures,
    )


def sentence_of(text: str) -> str:
    """Makes a text fit to leave this machine."""
    return cut_end(mask(text.encode(errors="replace").decode()), MAX_SENTENCE)


def _check_base(folder: Path, base: str) -> None:
    """The base's code is run too. Only a commit that the head comes from is surely no fork's."""
    try:
        git(folder, "merge-base", "--is-ancestor", base, "HEAD")
    except GitError as error:
        raise UserError(f"the commit does not come from {short_commit(base)}, or the clone is shallow") from error
    try:
        git(folder, "diff", "--shortstat", base, "HEAD")  # which reads each changed file
    except GitError as error:
        raise UserError(
            f"the clone lacks the files of {short_commit(base)}. "
            "Have the trial's CI file check out the base first, as the one that `init` writes does"
        ) from error
