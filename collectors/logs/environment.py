"""What a log says of the machine and the software that ran it: installed packages, versions, the runner's image."""

import re
from functools import lru_cache

from collectors.lazy_pattern import LazyPattern
from collectors.masking.text import mask

MAX_ENTRIES = 1000

_NAME = r"[A-Za-z][A-Za-z0-9_.-]{0,60}+"
_VERSION = r"[0-9][A-Za-z0-9_.+!-]{0,60}+"
_LINES = LazyPattern(
    r"\n {0,8}+(?:"
    r"##\[group\](?P<group>.{0,80})"
    r"|(?P<end_of_group>##\[endgroup\])"
    r"|Successfully installed (?P<installed>.{1,20000})"
    rf"|Requirement already satisfied: (?P<satisfied>{_NAME}).{{0,500}} \((?P<satisfied_as>{_VERSION})\)$"
    r"|platform (?P<system>\w{1,20}) -- Python (?P<python>[\w.]{1,20})(?P<tools>.{0,200})"
    r"|plugins: (?P<plugins>.{1,5000})"
    # The tables of `pip list` and `conda list`, each taken whole.
    rf"|(?:Package +Version.*+\n-[- ]++|# Name +Version.*+)(?P<table>(?:\n{_NAME} ++{_VERSION}.*+)++)"
    rf"|(?:\+ )?(?P<pinned>{_NAME})==(?P<pinned_to>{_VERSION})$"  # `pip freeze`, and uv
    r"|(?P<label>[A-Za-z][A-Za-z0-9_ ./()+-]{0,70}+): ++(?P<value>.{1,120}+)$"
    r")",
    re.MULTILINE,
)
_NAME_AND_VERSION = LazyPattern(rf"(?<![^\s,])([A-Za-z][A-Za-z0-9_.-]{{0,60}}?)-({_VERSION})(?![^\s,])")
_TABLE_ROW = LazyPattern(rf"\n({_NAME}) ++({_VERSION})")
_LOOKS_LIKE_A_VERSION = LazyPattern(r"v?\d++\.\d++[\w.+-]*+(?: \(.*\))?")
_NAMES_THE_SET_UP = LazyPattern(
    r"(?i)(?<![a-z])(?:version|driver|os|platform|arch|architecture|image|compiler|model name|device (?:\d+ )?name)$"
)
# A measurement, or an address, can look like a version.
_NAMES_SOMETHING_ELSE = LazyPattern(
    r"(?i)(?<![a-z])(?:time|elapsed|duration|seconds|took|loss|accuracy|score|error|diff|difference|mean|total|average"
    r"|coverage|rate|load|free|used|memory|size|speed|host|ip|address)(?![a-z])"
)
_HAS_A_UNIT = LazyPattern(r"\d+\.\d+(?:[kKMGT]i?B?|[mun]?s)")


class Environment:
    """The names and values that a log prints, from pytest's header and from the lines outside any run.

    Where a name comes twice the last value stands, as after an upgrade. A line that holds a secret is dropped.
    """

    def __init__(self) -> None:
        self.entries: dict[str, str] = {}
        self._group = ""  # of the lines that Actions folds

    def watch(self, text: str) -> None:
        for line in _LINES.finditer(text):
            if line["label"]:
                self._read_labelled(" ".join(line["label"].split()), line["value"].strip(" '\""))
            elif line["group"] or line["end_of_group"]:
                self._group = line["group"] or ""
            elif line["pinned"]:
                self._keep_packages([(line["pinned"], line["pinned_to"])])
            elif line["satisfied"]:
                self._keep_packages([(line["satisfied"], line["satisfied_as"])])
            elif line["table"]:
                self._keep_packages(_TABLE_ROW.findall(line["table"]))
            elif line["python"]:
                self._keep("platform", line["system"])
                self._keep("Python", line["python"])
                self._keep_packages(_NAME_AND_VERSION.findall(line["tools"]))
            elif line["plugins"]:
                for plugin, version in _NAME_AND_VERSION.findall(line["plugins"]):
                    self._keep(f"pytest plugin {plugin}", version)
            elif line["installed"]:
                self._keep_packages(_NAME_AND_VERSION.findall(line["installed"]))

    def _read_labelled(self, label: str, value: str) -> None:
        if label == "Version":  # of what? Actions prints it under several headings
            if self._group == "Runner Image":
                self._keep("Image version", value)
            return
        names_the_set_up, names_something_else = _what_is_named(label)
        if names_the_set_up:
            self._keep(label, value)
            return
        if names_something_else:
            return
        if _LOOKS_LIKE_A_VERSION.fullmatch(value) and not _HAS_A_UNIT.fullmatch(value):
            self._keep(label, value)

    def _keep_packages(self, packages: list[tuple[str, str]]) -> None:
        for name, version in packages:
            self._keep(re.sub(r"[_.]", "-", name.lower()), version)  # pip spells one name in several ways

    def _keep(self, name: str, value: str) -> None:
        if name not in self.entries and len(self.entries) >= MAX_ENTRIES:
            return
        if not value or self.entries.get(name) == value:
            return
        line = f"{name}: {value}"
        holds_a_secret = mask(line) != line
        if not holds_a_secret:
            self.entries[name] = value


@lru_cache(maxsize=1024)  # a log repeats a few labels many times
def _what_is_named(label: str) -> tuple[bool, bool]:
    return _NAMES_THE_SET_UP.search(label) is not None, _NAMES_SOMETHING_ELSE.search(label) is not None
