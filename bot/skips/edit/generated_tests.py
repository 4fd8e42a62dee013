"""Goes from the name of one generated case to the `def` that it comes from, and the condition that singles it out."""

import ast
from dataclasses import dataclass, replace
from itertools import islice, product

from bot.skips.analysis.syntax import (
    Elements,
    argument,
    elements_or_self,
    keyword,
    keyword_value,
    name_or_callee,
    text_of,
)
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, names_in
from bot.sourcecode.scopes import statements

MAX_CASES = 100_000
MAX_IDS_OF_A_CASE = 64

_DEVICES = ("cpu", "cuda", "xpu", "mps", "meta", "hpu", "xla")
_BUILT_IN_TYPES = ("int", "float", "complex", "bool", "str", "bytes")
_USE_WHEN = "name the test without its case, and give the case's condition with --when"


@dataclass(frozen=True)
class GeneratedTest:
    """One element of a `parametrize`, under one of the ids that pytest may give it."""

    id: str
    element: ast.expr
    values: dict[str, ast.expr]  # by the test's parameter


@dataclass(frozen=True, kw_only=True)
class SkipTarget:
    """The test that is to be skipped, as the source has it."""

    function: Function
    owner: ast.ClassDef | None
    conditions: tuple[str, ...] = ()  # with none, the whole test is meant
    parameters: tuple[str, ...] = ()  # those of the test that the conditions speak of
    param: ast.Call | None = None  # the `pytest.param` that is this case and no other
    obstacle: str | None = None  # why no condition can single the case out


def find_target(module: Module, names: list[str], case: str | None) -> SkipTarget:
    """Finds a test by the names of its classes and its own, and by the id of its case.

    PyTorch makes `TestOpsCUDA::test_add_cuda_float16` from `TestOps::test_add`, and such names are understood too.
    """
    *class_names, test_name = names
    body = module.tree.body
    owner = None
    device = ""
    for class_name in class_names:
        device = _device_in_class_name(body, class_name)
        found = _definition_of(body, class_name.removesuffix(device.upper()))
        if not isinstance(found, ast.ClassDef):
            raise CannotEdit(
                f"{module.file} has no class {class_name}: if it is generated, name the class that it comes from"
            )
        owner = found
        body = found.body

    function = _definition_of(body, test_name)
    conditions: list[str] = []
    if function is None and device:
        function, conditions = _device_test(body, test_name, device)
    if isinstance(function, ast.ClassDef):
        raise CannotEdit(f"{test_name} is a class, and a skip there would hide all of its tests: name one of them")
    if function is None:
        where = f"in {owner.name}" if owner else "at its top level"
        raise CannotEdit(
            f"{module.file} has no `def {test_name}` {where}. "
            "If the test is inherited or generated, name the def that it comes from, and single it out with --when"
        )
    if owner and _has_subclasses(module, owner):
        # They inherit the test, and must go on running it.
        conditions.append(_class_condition(owner, is_generated=bool(device)))

    parameters = ("dtype",) if device else ()
    target = SkipTarget(function=function, owner=owner, conditions=tuple(conditions), parameters=parameters)
    return target if case is None else _narrowed_to_case(module, target, case)


def _definition_of(body: list[ast.stmt], name: str) -> Definition | None:
    """Finds the last definition of a name, which is the one that counts."""
    definitions = []
    is_conditional = False
    for statement, path in statements(body):
        if isinstance(statement, Definition) and statement.name == name:
            definitions.append(statement)
            is_conditional = bool(path)
    if len(definitions) > 1 and is_conditional:
        lines = " and ".join(str(definition.lineno) for definition in definitions)
        raise CannotEdit(f"{name} is defined at lines {lines}, and any may be the one that runs: add the skip by hand")
    return definitions[-1] if definitions else None


def _device_in_class_name(body: list[ast.stmt], name: str) -> str:
    """Gives "cuda" for a generated class `TestOpsCUDA`, and an empty text for any other."""
    for device in _DEVICES:
        if name.endswith(device.upper()) and not _definition_of(body, name):
            return device
    return ""


def _device_test(body: list[ast.stmt], generated_name: str, device: str) -> tuple[Definition | None, list[str]]:
    """Finds the source of `test_add_cuda_float16`, and gives the conditions for that device and type."""
    name, _, suffix = generated_name.rpartition(f"_{device}")
    function = _definition_of(body, name)
    conditions = [f"self.device_type == {device!r}"]
    if suffix and isinstance(function, Function):
        takes_dtype = any(parameter.arg == "dtype" for parameter in function.args.args)
        if not takes_dtype or suffix.count("_") > 1:
            raise CannotEdit(f"cannot tell which case {generated_name} is: {_USE_WHEN}")
        dtype = f"torch.{suffix[1:]}"
        conditions.append(f"str(dtype) == {dtype!r}")
    return function, conditions


def _has_subclasses(module: Module, owner: ast.ClassDef) -> bool:
    classes = [node for node in module.scopes.definitions(module.tree) if isinstance(node, ast.ClassDef)]
    return any(name_or_callee(base) == owner.name for node in classes for base in node.bases)


def _class_condition(owner: ast.ClassDef, is_generated: bool) -> str:
    if is_generated:
        return f"type(self).__name__.startswith({owner.name!r})"
    return f"type(self) is {owner.name}"


def _narrowed_to_case(module: Module, target: SkipTarget, case_id: str) -> SkipTarget:
    calls = _parametrize_calls(target)
    tables = [_cases_of(module, call) for call in calls]
    matching = []
    for combination in islice(product(*tables), MAX_CASES):
        if "-".join(case.id for case in combination) == case_id:
            matching.append(combination)
    if not calls or len(matching) != 1:
        raise CannotEdit(f"cannot tell from the source which case [{case_id}] is: {_USE_WHEN}")
    (cases,) = matching  # one from each table
    if len(cases) == 1 and not target.conditions:
        target = replace(target, param=_own_param(target.function, cases[0].element))

    values = {name: value for case in cases for name, value in case.values.items()}
    is_indirect = any(keyword(call, "indirect") for call in calls)  # then a fixture changes the values
    has_twin = any(_has_twin(case, table) for case, table in zip(cases, tables, strict=True))
    if is_indirect or has_twin or not _can_compare(module, target, list(values.values())):
        return replace(target, obstacle=f"the values of case [{case_id}] cannot be compared safely: {_USE_WHEN}")
    comparisons = [_comparison(name, value) for name, value in values.items()]
    return replace(target, conditions=(*target.conditions, *comparisons), parameters=(*target.parameters, *values))


def _parametrize_calls(target: SkipTarget) -> list[ast.Call]:
    """Lists them in the order in which pytest joins their ids: the innermost first, and the class's last."""
    decorators = target.function.decorator_list
    if target.owner:
        decorators = target.owner.decorator_list + decorators
    calls = [node for node in reversed(decorators) if isinstance(node, ast.Call)]
    return [call for call in calls if name_or_callee(call) == "parametrize"]


def _own_param(function: Function, element: ast.expr) -> ast.Call | None:
    """Gives an element if it is a `pytest.param` in the test's own decorators, which no other test can share."""
    if not isinstance(element, ast.Call) or name_or_callee(element) != "param":
        return None
    if function.decorator_list and function.decorator_list[0].lineno <= element.lineno < function.lineno:
        return element
    return None


def _cases_of(module: Module, parametrize: ast.Call) -> list[GeneratedTest]:
    """Lists the cases whose ids the source shows."""
    table = argument(parametrize, 1, "argvalues")
    if isinstance(table, ast.Name):
        definition = module.names.get(table.id)
        table = definition if isinstance(definition, Elements) else None
    given_names = argument(parametrize, 0, "argnames")
    if given_names is None or not isinstance(table, ast.List | ast.Tuple):
        return []
    names = _argument_names(given_names)
    has_rows = len(names) > 1 or isinstance(given_names, Elements)

    cases = []
    for index, element in enumerate(table.elts):
        row = [element]
        own_id = None
        if isinstance(element, ast.Call) and name_or_callee(element) == "param":
            row = element.args
            own_id = text_of(keyword_value(element, "id"))
        elif has_rows and isinstance(element, Elements):
            row = element.elts
        if len(row) != len(names):
            continue
        ids = [own_id] if own_id is not None else _possible_ids(parametrize, index, names, row)
        cases += [GeneratedTest(case_id, element, dict(zip(names, row, strict=True))) for case_id in ids]
    return cases


def _argument_names(given: ast.expr) -> list[str]:
    """Reads `"a, b"` or `["a", "b"]`."""
    text = ",".join(text_of(element) or "" for element in elements_or_self(given))
    return [name.strip() for name in text.split(",") if name.strip()]


def _possible_ids(parametrize: ast.Call, index: int, names: list[str], row: list[ast.expr]) -> list[str]:
    """Lists what pytest may call a case that has no id of its own. The list is empty if only pytest can tell."""
    given_ids = keyword_value(parametrize, "ids")
    if given_ids is None:
        choices = [_ids_of_value(value, f"{name}{index}") for name, value in zip(names, row, strict=True)]
        return ["-".join(choice) for choice in islice(product(*choices), MAX_IDS_OF_A_CASE)]
    if not isinstance(given_ids, Elements) or index >= len(given_ids.elts):
        return []
    text = text_of(given_ids.elts[index])
    return [] if text is None else [text]


def _ids_of_value(value: ast.expr, numbered: str) -> list[str]:
    """Lists what pytest may call a value: itself, its `__name__`, or its argument's name and its number."""
    if isinstance(value, ast.Constant | ast.UnaryOp):
        return [text_of(value) or ast.unparse(value)]
    if isinstance(value, ast.Name | ast.Attribute):
        return [name_or_callee(value), numbered]
    return [numbered]


def _can_compare(module: Module, target: SkipTarget, values: list[ast.expr]) -> bool:
    if target.owner:
        class_names = module.scopes.binders(target.owner).keys()
        if any(names_in(value) & class_names for value in values):
            # A decorator sees the names of its class, but a method's body does not.
            return False
    return all(_is_comparable(value) for value in values)


def _is_comparable(value: ast.expr) -> bool:
    """Whether `==` is sure to find a value again. A bare name may be an array, and `nan` equals nothing."""
    if isinstance(value, Elements):
        return all(_is_comparable(element) for element in value.elts)
    if isinstance(value, ast.Name):
        return value.id in _BUILT_IN_TYPES
    if isinstance(value, ast.UnaryOp):
        return _is_comparable(value.operand)
    return isinstance(value, ast.Constant | ast.Attribute) and name_or_callee(value).lower() != "nan"


def _has_twin(case: GeneratedTest, table: list[GeneratedTest]) -> bool:
    """Whether another case has equal values, as 1 and 1.0 are, so that the condition would skip that too."""
    for other in table:
        if other.element is case.element:
            continue
        if all(_would_match(value, other.values[name]) for name, value in case.values.items()):
            return True
    return False


def _would_match(value: ast.expr, other: ast.expr) -> bool:
    if isinstance(value, ast.Constant) and isinstance(other, ast.Constant) and not _is_singleton(value):
        return bool(value.value == other.value)
    return ast.dump(value) == ast.dump(other)


def _comparison(name: str, value: ast.expr) -> str:
    operator = "is" if _is_singleton(value) else "=="
    return f"{name} {operator} {ast.unparse(value)}"


def _is_singleton(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and (value.value is None or isinstance(value.value, bool))
