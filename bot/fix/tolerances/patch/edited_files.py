"""Python files under edit, and the steps that the edit of a tolerance and that of a bound share."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence

from bot.fix.tolerances.find.indexed_modules import Check, IndexedModule, IndexedModules
from bot.fix.tolerances.model import PYTEST_ID, CallPlace
from bot.fix.tolerances.patch.arguments import ToleranceArgument
from bot.fix.tolerances.patch.case_condition import write_condition
from bot.fix.tolerances.patch.comment import SIGN, has_note, lines_around
from bot.fix.tolerances.patch.edit_template import EditTemplate
from bot.fix.tolerances.patch.failure_message import update_message
from bot.fix.tolerances.patch.insertion import add_parameter, end_of_line
from bot.settings.load import Settings
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.imports import CannotImport, add_import
from bot.sourcecode.python import Function, names_in, number, parameter_names
from bot.sourcecode.text import SourceFile, Splice, splice
from collectors.errors import UserError

_PLAIN_NUMBER = re.compile(r"-?[\d.]+(?:e[-+]?\d+)?")


class EditedFiles:
    """Takes edits one after another. Each finds its calls by where they were in the original files."""

    def __init__(self, originals: IndexedModules, settings: Settings) -> None:
        self.originals = originals
        self._settings = settings
        self._edited: dict[str, IndexedModule] = {}
        self._edits: dict[str, list[list[Splice]]] = defaultdict(list)  # each made in the text that the last one left
        self._imports: dict[str, list[str]] = defaultdict(list)

    def texts(self) -> dict[str, bytes]:
        """The edited files, each with the imports that its edits need."""
        texts = {}
        for file, module in self._edited.items():
            text = module.source.text
            try:
                for statement in self._imports[file]:
                    text = add_import(text, statement)
            except CannotImport as problem:
                raise CannotEdit(str(problem)) from problem
            texts[file] = module.source.encode(text)
        return texts

    # Finding a place.

    def is_edited(self, file: str) -> bool:
        return file in self._edited

    def current(self, file: str) -> IndexedModule:
        return self._edited.get(file) or self.originals.load(file)

    def original_nodes(self, call: CallPlace) -> list[Check]:
        """The nodes that start where a call does. There are several in `f(x).g()`."""
        checks = self.originals.load(call.file).checks
        return [node for node in checks if (node.lineno, node.col_offset) == (call.line, call.column)]

    def original_lines(self, calls: Sequence[CallPlace]) -> list[str]:
        """For each of these calls, the lines on which an earlier patch would have left its comment."""
        return [
            lines_around(self.originals.load(call.file), node) for call in calls for node in self.original_nodes(call)
        ]

    def current_nodes(self, call: CallPlace) -> list[Check]:
        """The nodes that start where the edits so far have moved a call to."""
        originals = self.original_nodes(call)
        if not originals:
            return []
        offset, _ = self.originals.load(call.file).source.span(originals[0])
        for splices in self._edits[call.file]:
            offset = _shifted(offset, splices)
        return _nodes_at(self.current(call.file), offset)

    def call_of(self, function: str, call: CallPlace) -> tuple[IndexedModule, ast.Call]:
        module = self.current(call.file)
        for node in self.current_nodes(call):
            if isinstance(node, ast.Call) and module.is_call_of(node, function):
                return module, node
        raise CannotEdit(f"there is no call of {function} at {call.file}:{call.line}")

    # Editing it.

    def condition_at(self, call: CallPlace, platform_name: str | None) -> str:
        """The condition for a call's case and for a platform, or an empty text. Its import is noted for the file."""
        if platform_name is None:
            return write_condition(call.when)
        platform = self._settings.platforms.get(platform_name)
        if not platform or not platform.condition:
            raise CannotEdit(f"the settings give no condition for the platform {platform_name}")
        if platform.condition_import:
            self.need_import(call.file, platform.condition_import)
        return write_condition(call.when, platform.condition)

    def need_import(self, file: str, statement: str) -> None:
        self._imports[file].append(statement)

    def give_parameter(self, helper: Function, template: EditTemplate, stem: str, call: CallPlace) -> str:
        """Fills a template with a new parameter of a shared function, which defaults to no change. Gives its name."""
        module = template.argument.module
        name = _unused_name(stem, helper)
        in_signature = add_parameter(module, helper, f"{name}={template.neutral}")
        self.edit(module, in_signature + template.fill(name, write_condition(call.when)))
        return name

    def write(self, argument: ToleranceArgument, splices: list[Splice], call: CallPlace, note: str | None) -> None:
        """Makes the edits that give an argument its value. The note goes on the line where the last of them ends."""
        splices = _add_request_fixture(argument, call) + splices
        edited = self.edit(argument.module, splices)
        if not note:
            return
        old_start, _ = argument.module.source.span(argument.node)
        call_start = _shifted(old_start, splices)
        self._comment(edited, _nodes_at(edited, call_start)[0], _end_of_last(splices), note)
        self._update_message(argument, splices[-1], call_start)

    def write_assignment(self, module: IndexedModule, assignment: ast.Assign, code: str, note: str) -> None:
        """Gives a variable a new value."""
        start, end = module.source.span(assignment.value)
        edited = self.edit(module, [Splice(start, end, code)])
        statements = (node for node in ast.walk(edited.tree) if isinstance(node, ast.Assign))
        new = next(node for node in statements if edited.source.span(node.value)[0] == start)
        self._comment(edited, new, start + len(code), note)

    def edit(self, module: IndexedModule, splices: list[Splice]) -> IndexedModule:
        source = SourceFile(splice(module.source.text, splices), module.source.encoding)
        try:
            edited = IndexedModule(module.file, source)
        except UserError as error:
            raise CannotEdit(f"the edit would leave {module.file} with a syntax error") from error
        self._edited[module.file] = edited
        self._edits[module.file].append(splices)
        return edited

    def _update_message(self, argument: ToleranceArgument, edit: Splice, call_start: int) -> None:
        """Has the message follow, where one plain number took the place of another."""
        written = argument.written
        if written is None or number(written) is None or not _PLAIN_NUMBER.fullmatch(edit.new):
            return
        module = self.current(argument.module.file)
        check = _nodes_at(module, call_start)[0]
        if splices := update_message(module, check, argument.module.source.code(written), edit.new):
            self.edit(module, splices)

    def _comment(self, module: IndexedModule, node: ast.AST, value_end: int, note: str) -> None:
        """Puts a note at the end of the line on which a new value ends."""
        line_end = end_of_line(module, node, value_end)
        rest_of_line = module.source.text[value_end:line_end]
        if rest_of_line.endswith(SIGN + note):
            return  # two assertions of one helper may have the same errors
        opening = "; " if has_note(rest_of_line) else f"  # {SIGN}"
        self.edit(module, [Splice(line_end, line_end, opening + note)])


def _unused_name(stem: str, function: Function) -> str:
    taken = names_in(function) | set(parameter_names(function))
    name = stem
    suffix = 1
    while name in taken:
        suffix += 1
        name = f"{stem}_{suffix}"
    return name


def _add_request_fixture(argument: ToleranceArgument, call: CallPlace) -> list[Splice]:
    """Gives the test pytest's `request`, if only its id tells the case apart."""
    if not any(case.variable == PYTEST_ID for case in call.when):
        return []
    functions = argument.module.functions_around(argument.node)
    if not functions or "request" in parameter_names(functions[-1]):
        return []
    return add_parameter(argument.module, functions[-1], "request")


def _nodes_at(module: IndexedModule, offset: int) -> list[Check]:
    return [node for node in module.checks if module.source.offset(node.lineno, node.col_offset) == offset]


def _growth(edit: Splice) -> int:
    return len(edit.new) - (edit.end - edit.start)


def _shifted(offset: int, splices: Sequence[Splice]) -> int:
    """Where an offset is once the splices are made."""
    return offset + sum(_growth(edit) for edit in splices if edit.start < offset)


def _end_of_last(splices: Sequence[Splice]) -> int:
    """Where the text of the last splice ends once all are made, less any line end."""
    *earlier, last = splices
    return last.start + sum(_growth(edit) for edit in earlier) + len(last.new.rstrip())
