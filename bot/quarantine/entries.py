"""The quarantine list: a TOML file in the user's repository that says which failure of which test is known."""

import datetime
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import BeforeValidator, Field, PositiveInt, ValidationError

from bot.settings import Settings, explain, project_root
from bot.settings.section import Section
from bot.tomltext import parse_toml, read_toml_text
from bot.verdicts.identity import parts
from collectors.errors import UserError
from collectors.records import Kind, Signature
from collectors.signatures import HEADROOM, error_size, fingerprint, is_a_jump, noise_limit

VERSION = 1
HEADER = f"""\
# Tests that still run, but that `flakewarden gate` excuses when they fail in the way that is known.
# To switch a test on again, delete its table.
version = {VERSION}
"""

_NEVER_EXCUSED = {
    Kind.NAN: "a NaN or an infinity is a bug, not noise",
    Kind.SHAPE: "a wrong shape is a bug, not noise",
    Kind.CRASH: "a crash can take other tests with it",
    Kind.TIMEOUT: "a timeout does not say what went wrong",
}
_Word = Annotated[str, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]


class CannotQuarantine(UserError):
    """No entry could tell this failure from a real bug."""


class Entry(Section):
    test: Annotated[str, BeforeValidator(lambda value: str(value).strip())] = Field(min_length=1)
    platform: str | None = None  # None: all
    failure: str = ""  # for people
    fingerprint: _Word = Field(min_length=1)
    max_error: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_mismatched: PositiveInt | None = None
    rtol: float | None = Field(None, ge=0, allow_inf_nan=False)  # of the known failure's check
    atol: float | None = Field(None, ge=0, allow_inf_nan=False)
    issue: Annotated[str, BeforeValidator(str)] | None = None
    date: datetime.date | None = None

    def holds_on(self, platform: str | None) -> bool:
        return not self.platform or self.platform.casefold() == (platform or "").casefold()

    def excuses(self, signature: Signature) -> bool:
        return self.objection(signature) is None

    def objection(self, signature: Signature) -> str | None:
        """Why this failure is not the known one."""
        if reason := _never_excused(signature):
            return reason
        if fingerprint(signature) != self.fingerprint:
            return "it is not the known failure"
        if _is_stricter(signature, self):
            return "it failed a far stricter check than the known one, as for another dtype on the same line"
        size = error_size(signature)
        if size is None and self.max_error is not None:
            return "the size of its error is not shown"
        if self.max_error is None and signature.kind in (Kind.TOLERANCE, Kind.GRADIENT):
            return "its entry has no max_error"
        if size is not None and self.max_error is not None and not size <= self.max_error:
            return f"its error of {size:.3g} is above the entry's limit of {self.max_error:g}"
        if self.max_mismatched and (signature.mismatched or 0) > self.max_mismatched:
            return f"{signature.mismatched} elements differ, above the entry's limit of {self.max_mismatched}"
        return None


class _List(Section):
    version: int = VERSION
    quarantine: list[Entry] = Field(default_factory=list)


def _is_stricter(one: Signature, other: Signature | Entry) -> bool:
    """In a loop over dtypes, float32's noise must not excuse a float64 bug of the same size."""
    pairs = ((one.rtol, other.rtol), (one.atol, other.atol))
    return any(own is not None and known is not None and HEADROOM * own < known for own, known in pairs)


def _never_excused(signature: Signature) -> str | None:
    if signature.kind in _NEVER_EXCUSED:
        return _NEVER_EXCUSED[signature.kind]
    if is_a_jump(signature):
        return "a trial found its error far apart from those of its other runs, which is a bug's doing"
    if fingerprint(signature) is None:
        return "the failure is too generic to tell from a new bug"
    if signature.details.get("other_failures"):
        return "more than one of its assertions failed"
    size = error_size(signature)
    if signature.kind in (Kind.TOLERANCE, Kind.GRADIENT) and size is None:
        return "the failure does not show the size of its error, so noise cannot be told from a bug"
    return _NEVER_EXCUSED[Kind.NAN] if size is not None and not math.isfinite(size) else None


def entry_for(
    test: str,
    platform: str | None,
    signatures: Sequence[Signature],
    issue: str | None = None,
    date: datetime.date | None = None,
) -> Entry:
    """The entry for the last of these failures. Its limits leave room for the earlier ones of the same cause."""
    known = signatures[-1]
    if reason := _never_excused(known):
        raise CannotQuarantine(f"{test} cannot be quarantined: {reason}. Fix it, or use `flakewarden skips add`.")
    alike = [each for each in signatures if fingerprint(each) == fingerprint(known) and not _never_excused(each)]
    alike = [each for each in alike if not _is_stricter(each, known) and not _is_stricter(known, each)]
    counts = [each.mismatched for each in alike if each.mismatched]
    place = f" ({known.file}:{known.line})" if known.file and known.line else ""
    return Entry(
        test=test,
        platform=platform,
        failure=f"{known.message or known.exception or known.kind}{place}",
        fingerprint=fingerprint(known) or "",
        max_error=noise_limit(alike),
        max_mismatched=HEADROOM * max(counts) if counts else None,
        rtol=_written(known.rtol),
        atol=_written(known.atol),
        issue=issue,
        date=date,
    )


def _written(tolerance: float | None) -> float | None:
    return tolerance if tolerance and 0 < tolerance < math.inf else None


def parse_list(text: str, name: str = "the quarantine list") -> list[Entry]:
    table = parse_toml(text, name)
    if isinstance(version := table.get("version"), int) and version > VERSION:
        raise UserError(f"{name} has the format of a newer flakewarden: upgrade this one to read it")
    try:
        return _List.model_validate(table).quarantine
    except ValidationError as error:
        raise UserError(f"{name}: {explain(error)}") from error


def list_path(settings: Settings, folder: Path | None = None) -> Path:
    return project_root(folder) / settings.quarantine_file


def read_text(path: Path) -> str:
    """No file is an empty list."""
    return read_toml_text(path) if path.exists() else ""


def load_list(settings: Settings, folder: Path | None = None) -> list[Entry]:
    path = list_path(settings, folder)
    return parse_list(read_text(path), str(path))


def with_entry(text: str, entry: Entry) -> str:
    """The list with the entry at its end, in place of any other for that test, platform and failure."""
    entries = parse_list(text)
    replaced = [_is_for(old, entry.test, entry.platform) and old.fingerprint == entry.fingerprint for old in entries]
    text = _drop(text, replaced) if text.strip() else HEADER
    newline = "\r\n" if "\r\n" in text else "\n"
    fields = {key: value for key, value in entry.model_dump().items() if value not in (None, "")}
    table = ("\n" if text.endswith("\n") else "\n\n") + "[[quarantine]]\n" + tomlkit.dumps(fields)
    kept = [old for old, gone in zip(entries, replaced, strict=True) if not gone]
    return _checked(text + table.replace("\n", newline), [*kept, entry])


def without(text: str, test: str, platform: str | None, fingerprint: str | None = None) -> str:
    """The list less that test's entries for that very platform, where None means the entries that name none."""
    entries = parse_list(text)
    return _drop(text, [_is_for(old, test, platform) and fingerprint in (None, old.fingerprint) for old in entries])


def _is_for(entry: Entry, test: str, platform: str | None) -> bool:
    return parts(entry.test) == parts(test) and (entry.platform or "").casefold() == (platform or "").casefold()


# A table, with the comments right above it and the blank lines before those. Comments after its last key are not its.
_TABLE = re.compile(
    r"(?:^[ \t]*\r?\n)?(?:(?<=\n)[ \t]*#.*\n){0,50}^[ \t]*\[\[ *quarantine *\]\].*\n?"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n){0,50}[ \t]*[^\s#\[].*\n?)*",
    re.MULTILINE,
)


def _drop(text: str, unwanted: list[bool]) -> str:
    if not any(unwanted):
        return text
    fates = iter(unwanted)
    kept = [entry for entry, gone in zip(parse_list(text), unwanted, strict=True) if not gone]
    return _checked(_TABLE.sub(lambda table: "" if next(fates, False) else table[0], text), kept)


def _checked(text: str, wanted: list[Entry]) -> str:
    try:
        if parse_list(text) == wanted:
            return text
    except UserError:
        pass
    raise UserError("the quarantine list is not laid out as [[quarantine]] tables: edit it by hand")
