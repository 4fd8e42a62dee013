"""From change records to new source files. Nothing is written, and nothing else in a file is touched."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Discriminator, Tag, TypeAdapter, ValidationError

from bot.fix.bounds.edits import move_bound
from bot.fix.bounds.model import BoundChange
from bot.fix.layout import fit_to_project
from bot.fix.model import Change
from bot.fix.order.edits import apply_restores
from bot.fix.order.model import RestoreChange
from bot.fix.tolerances.cpp.edits import apply_cpp_changes
from bot.fix.tolerances.find.indexed_modules import IndexedModules, Reader
from bot.fix.tolerances.model import ToleranceChange
from bot.fix.tolerances.patch.draft import PatchDraft
from bot.fix.tolerances.patch.edited_files import EditedFiles
from bot.settings.errors import explain
from bot.settings.load import Settings
from bot.sourcecode.cpp import is_cpp
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import decode_source, unified_diff
from collectors.errors import UserError

MAX_CHANGES = 1000


def _kind_of(record: object) -> object:
    """A record without a kind is from a release that had only tolerances."""
    return record.get("kind", "tolerance") if isinstance(record, Mapping) else None


_AnyChange = Annotated[
    Annotated[ToleranceChange, Tag("tolerance")]
    | Annotated[BoundChange, Tag("bound")]
    | Annotated[RestoreChange, Tag("restore")],
    Discriminator(_kind_of, custom_error_type="kind", custom_error_message="no such kind of change"),
]


def parse_changes(records: object) -> tuple[Change, ...]:
    """Checks change records of any kind, as they come out of JSON."""
    if isinstance(records, Sequence) and len(records) > MAX_CHANGES:
        raise UserError(f"a patch may have at most {MAX_CHANGES} changes")
    try:
        changes = TypeAdapter(tuple[_AnyChange, ...]).validate_python(records)
    except ValidationError as error:
        raise UserError(f"not a list of changes: {explain(error)}") from error
    if any(isinstance(change, ToleranceChange) and change.cause is None for change in changes):
        raise UserError(
            "it was measured by an older flakewarden, which could take a small bug for rounding. "
            "Upgrade flakewarden where the trials run"
        )
    return changes


def apply_changes(read: Reader, changes: Sequence[Change], settings: Settings) -> dict[str, bytes]:
    """The changed files, whole."""
    tolerances = [change for change in changes if isinstance(change, ToleranceChange)]
    bounds = [change for change in changes if isinstance(change, BoundChange)]
    restores = [change for change in changes if isinstance(change, RestoreChange)]
    in_cpp = [change for change in tolerances if is_cpp(change.file)]
    in_python = [change for change in tolerances if not is_cpp(change.file)]
    files = EditedFiles(IndexedModules(read), settings)
    draft = PatchDraft(files, settings)
    try:
        # A later case goes in front of the earlier ones at its call, which it can only if it is no tighter.
        for change in sorted(in_python, key=lambda change: change.value):
            draft.apply(change)
        for bound in sorted(bounds, key=lambda bound: bound.limit if bound.is_upper else -bound.limit):
            move_bound(files, bound)
        texts = files.texts() | apply_restores(read, restores)
        return fit_to_project(read, texts) | apply_cpp_changes(read, in_cpp)
    except (OSError, KeyError) as error:
        raise CannotEdit(f"a file to be changed cannot be read: {error}") from error


def diff_of(read: Reader, texts: Mapping[str, bytes]) -> str:
    """One diff from the files as `read` gives them to these texts."""
    diffs = []
    for name in sorted(texts):
        old = decode_source(read(name), name)
        new = decode_source(texts[name], name)
        diffs.append(unified_diff(name, old.text_with_mark, new.text_with_mark))
    return "".join(diffs)
