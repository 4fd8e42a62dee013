"""Verifies, in a pull request's own run, the tests with an open issue that it touches or says it fixes.

That run has no history and cannot write. The ledger lists those tests, and whoever can read the repository can read it.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bot.cycle.repository import read_in
from bot.cycle.touching import touches
from bot.executors.shard_verify import sentence_of, verify_outcome_of
from bot.policy.ledger import OpenFlake
from bot.policy.verification.choice import concerned_flakes
from bot.policy.verification.own_run import ReviewedTest
from bot.settings.load import Settings
from bot.support.git import GitError, git
from bot.verify.model import VerifyRequest
from bot.verify.verifying import verify_test
from collectors.errors import UserError
from collectors.test_ids import is_native


def fork_point(root: Path, base: str) -> str:
    try:
        return git(root, "merge-base", "--end-of-options", base, "HEAD")
    except GitError as error:
        raise UserError(f"cannot tell where this branch left {base}. Check the name, and fetch more history") from error


def flakes_to_review(root: Path, base: str, flakes: Sequence[OpenFlake], claimed: set[int]) -> list[OpenFlake]:
    paths = git(root, "diff", "-z", "--name-only", "--no-renames", "--relative", base, "--").split("\0")

    @cache
    def read_old(path: str) -> bytes | None:
        try:
            return os.fsencode(git(root, "cat-file", "blob", f"{base}:./{path}"))
        except GitError:  # the file is new
            return None

    return concerned_flakes(
        flakes, claimed, lambda flake: touches(flake, paths, read_old, lambda path: read_in(root, path))
    )


def review_flake(root: Path, base: str, flake: OpenFlake, python: str | None, settings: Settings) -> ReviewedTest:
    test_program = settings.skips.command if is_native(flake.test) else []
    request = VerifyRequest(
        folder=root,
        test=flake.test,
        base=base,
        python=python,
        seeds=flake.seeds,
        after=flake.after,
        offset_seeds=flake.offset_seeds,
        command=test_program or None,
        budget=settings.trials.changed_budget,
    )
    try:
        return ReviewedTest(test=flake.test, outcome=verify_outcome_of(verify_test(request, settings)))
    except UserError as problem:  # the other tests may still be judged
        return ReviewedTest(test=flake.test, problem=sentence_of(str(problem)))
