"""The repository's files, as the policy asks for them. They come from GitHub, so the bot needs no checkout."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from bot.policy.situation import Files
from bot.quarantine.entries import QuarantineEntry, parse_list
from bot.settings.load import Settings
from bot.skips.model import EVERYWHERE, CannotEdit, Skip
from bot.sourcecode.text import encode_files
from collectors.errors import UserError
from collectors.test_ids import file_parts, has_path, same_test

Reader = Callable[[str, str], bytes | None]  # a path, and a commit


def read_in(root: Path, path: str) -> bytes | None:
    return (root / path).read_bytes() if (root / path).is_file() else None


class RepositoryFiles:
    """The skip editors are imported late: they are slow to load, and most cycles need none."""

    def __init__(self, base: str, read: Reader, checkout: Path | None, settings: Settings) -> None:
        self.base, self._checkout, self._settings = base, checkout, settings
        self._read = cache(read)
        self._skips_in = cache(self._read_skips_in)
        self._old_skips = cache(self._find_old_skips)
        self._located: dict[str, str] = {}

    def read(self, path: str, commit: str | None = None) -> bytes | None:
        """Paths come from logs too, so one that leaves the repository is simply not there."""
        steps = path.split("/")
        outside = not path.isprintable() or "\\" in path or ":" in path or {"", "..", ".git"} & set(steps)
        return (
            None if outside or len(path) > 1000 or max(map(len, steps)) > 200 else self._read(path, commit or self.base)
        )

    def entries(self) -> list[QuarantineEntry]:
        return self._entries

    @cached_property
    def _entries(self) -> list[QuarantineEntry]:
        name = self._settings.quarantine_file
        try:
            return parse_list((self.read(name) or b"").decode(), name)
        except UnicodeDecodeError as error:
            raise UserError(f"{name} is not UTF-8: save it in that encoding") from error

    def locate(self, test: str, hint: str | None = None) -> str | None:
        if test not in self._located:
            found = next((path for path in _possible_files(test, hint) if self.read(path) is not None), None)
            if found is None:
                return None
            self._located[test] = found
        return self._located[test]

    def skips(self) -> Sequence[Skip]:
        return self._all_skips if self._checkout else ()

    def old_skips(self, platform: str) -> list[Skip]:
        return self._old_skips(platform) if self._checkout else []

    def still_has(self, skip: Skip) -> bool:
        return self._is_current([skip.file]) or any(one.key == skip.key for one in self._skips_in(skip.file))

    def skip_of(self, test: str, platform: str, file: str | None) -> Skip | None:
        from bot.skips.vocabulary import Vocabulary

        path = file or self.locate(test)
        where = (Vocabulary(self._settings).family(platform), EVERYWHERE)
        for skip in self._skips_in(path) if path and self.read(path) is not None else ():
            names = (name.rpartition(".py::")[2] for name in skip.tests)
            if skip.platform in where and any(same_test(name, test) or same_test(name, _bare(test)) for name in names):
                return skip
        return None

    def with_skips(self, targets: Sequence[tuple[str, str | None]], reason: str) -> Files:
        from bot.skips.edit.addition import add_skip

        files: Files = {}
        for test, platform in targets:
            if (path := self.locate(test)) is None:
                raise CannotEdit(f"the file of {test} was not found in the repository. Skip it by hand.")
            with self._workspace([path], files) as root:
                edits = add_skip(root, _name_in(path, test), platform or EVERYWHERE, reason, self._settings)
                files |= self._checked(root, edits, files)
        return files

    def without_skips(self, skips: Sequence[Skip]) -> Files:
        from bot.skips.edit.removal import remove_skips

        with self._workspace(sorted({skip.file for skip in skips}), {}) as root:
            return self._checked(root, remove_skips(root, skips, self._settings), {})

    def tolerance_diff(self, changes: Sequence[object], commit: str) -> str:
        from bot.tolerances.patch.edits import apply_changes, diff_of, parse_changes

        def read(path: str) -> bytes:
            if (data := self.read(path, commit)) is None:
                raise KeyError(path)
            return data

        diff = diff_of(read, apply_changes(read, parse_changes(changes), self._settings))
        return diff.encode(errors="replace").decode()  # the ledger is UTF-8

    def _checked(self, root: Path, edits: dict[str, str], earlier: Files) -> Files:
        """An edit made from an outdated file would undo other people's work."""
        for path in edits:
            if read_in(root, path) != earlier.get(path, self.read(path)):
                raise CannotEdit(f"{path} differs from the default branch's. Update the checkout.")
        return encode_files(root, edits)

    @cached_property
    def _all_skips(self) -> Sequence[Skip]:
        from bot.skips.listing import find_skips

        assert self._checkout
        return find_skips(self._checkout, self._settings).skips

    def _find_old_skips(self, platform: str) -> list[Skip]:
        from bot.skips.ages import with_ages
        from bot.skips.vocabulary import Vocabulary

        assert self._checkout
        family = Vocabulary(self._settings).family(platform)
        return with_ages(
            self._checkout, [skip for skip in self._all_skips if skip.worth_a_trial and skip.platform == family]
        )

    def _read_skips_in(self, path: str) -> tuple[Skip, ...]:
        from bot.skips.listing import find_skips

        if self.read(path) is None:
            return ()
        with self._workspace([path], {}) as root:
            return find_skips(root, self._settings, paths=[path]).skips

    def _is_current(self, paths: Sequence[str]) -> bool:
        root = self._checkout
        return root is not None and all(read_in(root, path) == self.read(path) for path in paths)

    @contextmanager
    def _workspace(self, paths: Sequence[str], edited: Files) -> Iterator[Path]:
        """The checkout, which can also show what the files import, if it has them as they are on GitHub."""
        if self._checkout and self._is_current(paths) and not edited.keys() & set(paths):
            yield self._checkout
            return
        with tempfile.TemporaryDirectory(prefix="flakewarden-") as folder:
            for path in paths:
                if (data := edited.get(path, self.read(path))) is not None:
                    Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, path).write_bytes(data)
            yield Path(folder)


def _bare(test: str) -> str:
    return test.partition("[")[0]


def _possible_files(test: str, hint: str | None) -> list[str]:
    """A test's name may start from a subfolder, or be dotted; a failure's path may be a CI machine's."""
    steps = file_parts(test)
    named = [f"{'/'.join(steps)}.py"] if has_path(test) else [f"{'/'.join(steps[:n])}.py" for n in (len(steps), -1)]
    printed = PurePosixPath((hint or "").replace("\\", "/").lstrip("/")).parts[-6:]
    tails = ["/".join(printed[start:]) for start in range(len(printed))]
    same_file = [tail for tail in tails if any(f"/{tail}".endswith(f"/{name}") for name in named)]
    is_python = has_path(test) or (hint or ".py").endswith(".py")
    usual = [f"{folder}/{name}" for folder in ("test", "tests") for name in named]
    return list(dict.fromkeys([*named, *same_file, *usual] if is_python else tails))


def _name_in(path: str, test: str) -> str:
    holder, _, rest = test.partition("::")
    if has_path(test) or not path.endswith(".py"):
        return f"{path}::{rest if has_path(test) else test}"
    module, steps = PurePosixPath(path).stem, holder.split(".")
    classes = steps[steps.index(module) + 1 :] if module in steps else []
    return "::".join([path, *classes, rest])
