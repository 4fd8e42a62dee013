"""Sets up the two versions of a project that `verify` compares.

The base runs in the work tree, with its Python files loaded by the probe's import hook. Where the hook cannot do that
job, both versions run in disposable copies, so that they differ in nothing but the change.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.trials.checkout import copy_project
from bot.trials.model import Trial, TrialOutcome
from bot.trials.project import Project
from bot.trials.python_tests import RunnerDidNotStart
from bot.trials.sandbox import TrialOver, open_sandbox
from bot.verify.bench import Bench, Side
from bot.verify.difference import ChangedFile, names_of
from collectors.errors import UserError
from collectors.test_ids import file_of, is_test_file

# Compiled libraries open these, so the probe does not hear of it.
_READ_UNSEEN = (".h5", ".hdf5", ".nc", ".parquet", ".arrow", ".feather", ".onnx", ".pb", ".safetensors", ".sqlite")
_NO_SUCH_MODULE = b"raise ModuleNotFoundError(f'No module named {__name__!r}', name=__name__)\n"


@dataclass(frozen=True)
class Sides:
    base: Side
    changed: Side
    unused: Sequence[ChangedFile] = ()  # Python files that differ, and that the test did not import


def python_sides(
    bench: Bench, project: Project, files: Sequence[ChangedFile], tests: Sequence[str], scratch: Path
) -> Sides:
    """Returns the two sides for Python tests. Any copies are made in `scratch`."""
    # A new source file does nothing until an old file names it.
    if compiled := [file for file in files if file.is_compiled and file.old is not None]:
        _require_build(project, compiled)
        return _in_copies(project, files, scratch, build=True)

    edits = {str(file.path): _text_at_base(file) for file in files if file.is_python}
    base = Side(project=project, template=Trial(edits=edits), is_base=True)
    changed = Side(project=project, is_base=False)
    needs_copies = any(_needs_a_copy(file, project, tests) for file in files)
    in_place = None if needs_copies else _try_in_place(bench, Sides(base, changed), files, tests)
    if in_place:
        return in_place
    copies = _in_copies(project, files, scratch, build=False)
    # An editable install still imports from the work tree.
    return replace(copies, base=replace(copies.base, template=base.template))


def command_sides(project: Project, files: Sequence[ChangedFile], command: Sequence[str], scratch: Path) -> Sides:
    """Returns the two sides for another test program, which has no import hook."""
    _require_build(project, files)
    return _in_copies(project, files, scratch, build=True, command=command)


def _require_build(project: Project, files: Sequence[ChangedFile]) -> None:
    if not project.settings.build:
        raise UserError(
            f"{names_of(files)} cannot be tried as at the base without a build in a copy of the project. Say how to "
            'build one in flakewarden.toml: [trials] build = "make tests", or "true" if it needs no build. '
            "If that is no part of your change, give the commit that your branch started from as --base"
        )


def _text_at_base(file: ChangedFile) -> bytes:
    if file.old is not None:
        return file.old
    is_imported_unasked = file.path.name in ("conftest.py", "__init__.py") or is_test_file(file.name)
    return b"" if is_imported_unasked else _NO_SUCH_MODULE


def _needs_a_copy(file: ChangedFile, project: Project, tests: Sequence[str]) -> bool:
    """Says whether its name alone shows that the hook cannot stand in for a file."""
    if file.configures_pytest or file.name.endswith(_READ_UNSEEN):
        return True
    test_files = {(project.folder / file_of(test)).resolve() for test in tests}
    # pytest looks for these on the disk.
    return not file.path.exists() and (file.path.name == "conftest.py" or file.path in test_files)


def _try_in_place(bench: Bench, sides: Sides, files: Sequence[ChangedFile], tests: Sequence[str]) -> Sides | None:
    """Runs the tests once, to see how they come by the changed files. Returns None if the hook is not enough."""
    data_files = {str(file.path) for file in files if not file.is_python and not file.may_configure_pytest}
    trial = Trial(tests, observers={"reads": [str(file.path) for file in files]})
    try:
        outcome = bench.run(sides.base, trial)
    except RunnerDidNotStart:
        outcome = TrialOutcome()
    if not outcome.runs:
        return None if data_files else sides  # one of them may be why

    reports = [run.observed["reads"] for run in outcome.runs if run.observed]
    if any(report["starts_program"] or data_files.intersection(report["opened"]) for report in reports):
        return None
    unused = [file for file in files if str(file.path) in outcome.unloaded]
    namesakes = {name: path for report in reports for name, path in report["namesakes"].items()}
    installed = _installed_copies(unused, namesakes)
    base_edits = {path: _text_at_base(file) for path, file in installed.items()}
    changed_edits = {path: file.new or b"" for path, file in installed.items()}
    return Sides(
        base=replace(sides.base, template=Trial(edits={**sides.base.template.edits, **base_edits})),
        changed=replace(sides.changed, template=Trial(edits=changed_edits)),
        unused=[file for file in unused if file.old is not None and file not in installed.values()],
    )


def _installed_copies(files: Sequence[ChangedFile], modules: Mapping[str, str]) -> dict[str, ChangedFile]:
    """Finds the modules that are installed copies of changed files, in either version. Returns them by their paths."""
    copies = {}
    for module, path in modules.items():
        own_name = "/" + module.replace(".", "/")
        for file in files:
            is_same_module = f"/{file.name}".endswith((f"{own_name}.py", f"{own_name}/__init__.py"))
            if is_same_module and Path(path).read_bytes() in (file.old, file.new):
                copies[path] = file
    return copies


def _in_copies(
    project: Project, files: Sequence[ChangedFile], scratch: Path, *, build: bool, command: Sequence[str] = ()
) -> Sides:
    def side(name: str, edits: Mapping[str, bytes | None]) -> Side:
        copy = copy_project(project, scratch / name, edits)
        if build:
            with open_sandbox(project.settings, budget=None) as sandbox:
                try:
                    copy.build(sandbox)
                except TrialOver:
                    raise KeyboardInterrupt from None
                except UserError as error:
                    raise UserError(f"for the {name}, {error}") from error
        else:
            copy.link_ignored_files()
        return Side(project=copy.project, template=Trial(command=copy.command_for(command)), is_base=bool(edits))

    old_texts = {os.path.relpath(file.path, project.folder): file.old for file in files}
    return Sides(base=side("base", old_texts), changed=side("change", {}))
