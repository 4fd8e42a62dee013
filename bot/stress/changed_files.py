"""Asks git which files of tests a branch has added or changed, uncommitted work included."""

import os
from pathlib import Path

from bot.stress.changed_tests import FileChange, compare
from bot.support.git import GitError, git
from collectors.errors import UserError
from collectors.test_ids import is_test_file


def changed_files(folder: Path, base: str) -> dict[str, FileChange]:
    """Returns the files of tests that differ from where this branch left `base`, by their paths from the folder."""
    try:
        top = Path(git(folder, "rev-parse", "--show-toplevel"))
        fork_point = git(top, "merge-base", "--end-of-options", base, "HEAD")
    except GitError as error:
        raise UserError(
            f"cannot tell where this branch left {base}. {str(error).strip(': ')}. Check the name; "
            "a shallow clone needs more history (git fetch --unshallow, or fetch-depth: 0 on Actions)"
        ) from error
    changes = {}
    for name, old_name in sorted(_old_names(top, fork_point).items()):
        path = top / name
        if not is_test_file(name) or not path.is_file():
            continue
        if old_name is None:
            change = FileChange()
        else:
            old_text = git(top, "cat-file", "blob", f"{fork_point}:{old_name}")
            change = compare(os.fsencode(old_text), path.read_bytes())
        if not change.is_empty:
            changes[os.path.relpath(path, folder)] = change
    return changes


def _old_names(top: Path, fork_point: str) -> dict[str, str | None]:
    """Maps each file that was added, changed or renamed to its name at the fork point. A new file has None."""
    untracked = git(top, "ls-files", "-zo", "--exclude-standard").split("\0")
    old_names: dict[str, str | None] = dict.fromkeys(untracked)
    listing = git(top, "diff", "-z", "-M", "--name-status", "--diff-filter=AMR", fork_point, "--")
    # Each entry is a status and a name. That of a rename has the new name after the old.
    fields = iter(listing.split("\0"))
    while status := next(fields, ""):
        name = next(fields)
        if status == "A":
            old_names[name] = None
        elif status.startswith("R"):
            new_name = next(fields)
            old_names[new_name] = name
        else:
            old_names[name] = name
    return old_names
