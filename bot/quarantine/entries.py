"""The quarantine list: a TOML file in the user's repository that says which failure of which test is known."""

import datetime
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import tomlkit
from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, ValidationError

from bot.quarantine.sizes import differing_count, failing_column, relative_size_of, size_of, size_tells_noise_from_a_bug
from bot.settings.errors import explain
from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.settings.section import SettingsTable
from bot.support.toml import parse_toml, read_toml_text
from collectors.errors import UserError
from collectors.masking.text import mask_name, mask_test_id
from collectors.records import Kind, Signature
from collectors.signatures import NOISE_FACTOR, fingerprint, is_a_jump
from collectors.signatures.former_fingerprints import had_fingerprint, shared_its_former_fingerprint
from collectors.test_ids import parts

VERSION = 1
HEADER = f"""\
# Tests that still run, but that `flakewarden gate` excuses when they fail in the way that is known.
# To switch a test on again, delete its table.
version = {VERSION}
"""

RENEW = "To renew the entry, run `flakewarden quarantine add` with a log of the known failure"
ASSUMED_RATE = 0.05  # of an entry that does not say how often its test fails

_NEVER_EXCUSED = {
    Kind.NAN: "a NaN or an infinity is a bug, not noise",
    Kind.SHAPE: "a wrong shape is a bug, not noise",
    Kind.CRASH: "a crash can take other tests with it",
}
# As a word of its own, and not in `np.inf`, `META-INF` or `nan.csv`.
_NOT_FINITE = re.compile(r"(?<![\w./\\])(?<!\w-)(?:nans?|inf|infinity)(?![\w/\\]|\.\w)", re.IGNORECASE)
_Word = Annotated[str, BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)]


class QuarantineEntry(SettingsTable):
    test: Annotated[str, BeforeValidator(lambda value: mask_test_id(str(value).strip()))] = Field(min_length=1)
    platform: str | None = None  # None: all
    failure: Annotated[str, AfterValidator(mask_name)] = ""  # for people
    fingerprint: _Word = Field(min_length=1)
    statements: tuple[str, ...] = ()  # from the test down to the assertion
    columns: tuple[str, ...] = ()  # of a table, that are known to fail
    max_error: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_relative_error: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_mismatched: PositiveInt | None = None
    rtol: float | None = Field(None, ge=0, allow_inf_nan=False)  # of the known failure's check
    atol: float | None = Field(None, ge=0, allow_inf_nan=False)
    limit: float | None = Field(None, allow_inf_nan=False)  # of the known failure's bound
    must_measure: bool = False  # the failure prints only some of its values
    retry: bool = False
    rate: float | None = Field(None, gt=0, le=1)  # at which the test is known to fail
    issue: Annotated[str, BeforeValidator(str)] | None = None
    date: datetime.date | None = None
    replaces: str | None = Field(None, exclude=True)  # the fingerprint by which an earlier release knew the failure

    @property
    def known_rate(self) -> float:
        return self.rate or ASSUMED_RATE

    def holds_on(self, platform: str | None) -> bool:
        return not self.platform or self.platform.casefold() == (platform or "").casefold()

    def excuses(self, signature: Signature) -> bool:
        """Whether it excuses a failure, as far as the text can show. `gate` asks for more where it can."""
        is_the_machines = signature.kind in (Kind.NETWORK, Kind.RESOURCE)  # no result was computed, right or wrong
        can_be_proved = self.retry or is_the_machines or size_tells_noise_from_a_bug(signature)
        return can_be_proved and self.objection(signature) is None

    def objection(self, signature: Signature) -> str | None:
        """Why this failure's text shows that it is not the known one, or is worse."""
        if reason := why_never_excused(signature):
            return reason
        if objection := self._objection_to_the_fingerprint(signature):
            return objection
        if is_far_stricter(signature, self):
            return "it failed a far stricter check than the known one, as for another dtype on the same line"
        column = failing_column(signature)
        if self.columns and column not in self.columns:
            return f"it failed in the column {column}, and the known failure is in {', '.join(self.columns)}"
        count = differing_count(signature)
        if self.max_mismatched and count and count > self.max_mismatched:
            return f"{count} elements differ, above the entry's limit of {self.max_mismatched}"
        return self._objection_to_the_size(signature)

    def objection_to_the_share(self, share: float | None) -> str | None:
        if share is None or self.max_relative_error is None or share <= self.max_relative_error:
            return None
        return f"its relative error of {share:.3g} is above the entry's limit of {self.max_relative_error:g}"

    def _objection_to_the_fingerprint(self, signature: Signature) -> str | None:
        if known_fingerprint(signature) == self.fingerprint:
            return None
        if not had_fingerprint(signature, self.fingerprint):
            return "it is not the known failure"
        if shared_its_former_fingerprint(signature):
            return f"its entry has the fingerprint of an earlier release, which other failures share. {RENEW}"
        return None

    def _objection_to_the_size(self, signature: Signature) -> str | None:
        size = size_of(signature)
        if size is None:
            return None if self.max_error is None else "the size of its error is not shown"
        if self.max_error is None:
            return f"its entry has no max_error. {RENEW}"
        if size > self.max_error:
            return f"its error of {size:.3g} is above the entry's limit of {self.max_error:g}"
        if objection := self.objection_to_the_share(relative_size_of(signature)):
            return objection
        if signature.limit is None or self.limit is None:
            return None
        if abs(signature.limit - self.limit) > self.max_error:
            return f"it missed a bound of {signature.limit:g}, and the known one is {self.limit:g}"
        return None


class _List(SettingsTable):
    version: int = VERSION
    quarantine: list[QuarantineEntry] = Field(default_factory=list)


def is_far_stricter(failure: Signature, other: Signature | QuarantineEntry) -> bool:
    """In a loop over dtypes, float32's noise must not excuse a float64 bug of the same size."""
    pairs = ((failure.rtol, other.rtol), (failure.atol, other.atol))
    return any(own is not None and known is not None and NOISE_FACTOR * own < known for own, known in pairs)


def known_fingerprint(signature: Signature) -> str | None:
    """A timeout's place groups nothing in the history. An entry may still know it, since the test is run again."""
    if signature.kind is Kind.TIMEOUT and signature.details.get("source"):
        return fingerprint(replace(signature, kind=Kind.OTHER))
    return fingerprint(signature)


def why_never_excused(signature: Signature) -> str | None:
    if signature.kind in _NEVER_EXCUSED:
        return _NEVER_EXCUSED[signature.kind]
    # A fingerprint takes "got nan" for "got 3", so the words of a hand-made check have to be read.
    if signature.kind is Kind.OTHER and _NOT_FINITE.search(signature.message):
        return _NEVER_EXCUSED[Kind.NAN]
    if is_a_jump(signature):
        return "a trial found its error far apart from those of its other runs, which is a bug's doing"
    if known_fingerprint(signature) is None:
        return "the failure is too generic to tell from a new bug"
    if signature.details.get("other_failures"):
        return "more than one of its assertions failed"
    if earlier := signature.details.get("while_handling"):
        return f"it took the place of an earlier {earlier}"
    size = size_of(signature)
    if signature.kind in (Kind.TOLERANCE, Kind.GRADIENT) and size is None:
        return "the failure does not show the size of its error, so noise cannot be told from a bug"
    if size is not None and not math.isfinite(size):
        return _NEVER_EXCUSED[Kind.NAN]
    return None


def parse_list(text: str, name: str = "the quarantine list") -> list[QuarantineEntry]:
    table = parse_toml(text, name)
    version = table.get("version")
    if isinstance(version, int) and version > VERSION:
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


def load_list(settings: Settings, folder: Path | None = None) -> list[QuarantineEntry]:
    path = list_path(settings, folder)
    return parse_list(read_text(path), str(path))


def with_entry(text: str, entry: QuarantineEntry) -> str:
    """The list with the entry at its end, in place of any other for that test, platform and failure."""
    entries = parse_list(text)
    replaced = [_is_renewed_by(old, entry) for old in entries]
    text = _drop(text, replaced) if text.strip() else HEADER
    blank_line = "\n" if text.endswith("\n") else "\n\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    fields = entry.model_dump(exclude_defaults=True)
    table = blank_line + "[[quarantine]]\n" + tomlkit.dumps(fields)
    kept = [old for old, gone in zip(entries, replaced, strict=True) if not gone]
    return _checked(text + table.replace("\n", newline), [*kept, entry.model_copy(update={"replaces": None})])


def without(text: str, test: str, platform: str | None, fingerprint: str | None = None) -> str:
    """The list less that test's entries for that very platform, where None means the entries that name none."""
    entries = parse_list(text)
    return _drop(text, [_is_for(old, test, platform) and fingerprint in (None, old.fingerprint) for old in entries])


def _is_renewed_by(old: QuarantineEntry, new: QuarantineEntry) -> bool:
    """Two like statements share a fingerprint, and each may have an entry of its own."""
    is_same_failure = old.fingerprint in (new.fingerprint, new.replaces) and old.statements in ((), new.statements)
    return is_same_failure and _is_for(old, new.test, new.platform)


def _is_for(entry: QuarantineEntry, test: str, platform: str | None) -> bool:
    return (
        parts(entry.test) == parts(mask_test_id(test))
        and (entry.platform or "").casefold() == (platform or "").casefold()
    )


# A table, with the comments right above it and the blank lines before those. Comments after its last key are not its.
_TABLE = re.compile(
    r"(?:^[ \t]*\r?\n)?(?:(?<=\n)[ \t]*#.*\n){0,50}^[ \t]*\[\[ *quarantine *\]\].*\n?"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n){0,50}[ \t]*[^\s#\[].*\n?)*",
    re.MULTILINE,
)


def _drop(text: str, unwanted: list[bool]) -> str:
    if not any(unwanted):
        return text
    is_next_unwanted = iter(unwanted)
    kept = [entry for entry, gone in zip(parse_list(text), unwanted, strict=True) if not gone]
    return _checked(_TABLE.sub(lambda table: "" if next(is_next_unwanted, False) else table[0], text), kept)


def _checked(text: str, wanted: list[QuarantineEntry]) -> str:
    """Gives the edited text back, if it holds just the wanted entries."""
    try:
        if parse_list(text) == wanted:
            return text
    except UserError:
        pass
    raise UserError("the quarantine list is not laid out as [[quarantine]] tables: edit it by hand")
