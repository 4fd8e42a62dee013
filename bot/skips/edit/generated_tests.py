"""From the name of one generated case to the test that it comes from, and the condition that singles it out."""

import ast
from dataclasses import dataclass, replace
from itertools import islice, product

from bot.skips.analysis.syntax import Elements, argument, keyword, last_name, text_of
from bot.skips.model import CannotEdit
from bot.sourcecode.modules import Module
from bot.sourcecode.python import Definition, Function, names_in
from bot.sourcecode.scopes import statements

_MAX_CASES = 100_000
_DEVICES = ("cpu", "cuda", "xpu", "mps", "meta", "hpu", "xla")
_BY_HAND = "name the test without its case, and give the case's condition with --when"


@dataclass(frozen=True)
class GeneratedTest:
    id: str | None  # None: only pytest can tell
    element: ast.expr
    values: dict[str, ast.expr]


@dataclass(frozen=True)
class SkipTarget:
    function: Function
    owner: ast.ClassDef | None
    conditions: tuple[str, ...] = ()  # with none, the whole test is meant
    parameters: tuple[str, ...] = ()  # those of the test that the conditions speak of
    param: ast.Call | None = None  # the `pytest.param` that is this case and no other
    obstacle: str | None = None  # why no condition can single the case out


def find_target(module: Module, names: list[str], case: str | None) -> SkipTarget:
    body, owner = module.tree.body, None
    conditions: list[str] = []
    device = ""
    for name in names[:-1]:
        device = next((one for one in _DEVICES if name.endswith(one.upper()) and not _named(body, name)), "")
        found = _named(body, name[: len(name) - len(device)])
        if not isinstance(found, ast.ClassDef):
            raise CannotEdit(
                f"{module.file} has no class {name}: if it is generated, name the class that it comes from"
            )
        body, owner = found.body, found
    function = _named(body, names[-1])
    if function is None and device:  # PyTorch's `TestOpsCUDA::test_add_cuda_float16`
        name, _, dtype = names[-1].rpartition(f"_{device}")
        function = _named(body, name)
        conditions.append(f"self.device_type == {device!r}")
        if dtype and isinstance(function, Function):
            if "dtype" not in [one.arg for one in function.args.args] or dtype.count("_") > 1:
                raise CannotEdit(f"cannot tell which case {names[-1]} is: {_BY_HAND}")
            conditions.append(f"str(dtype) == {'torch.' + dtype[1:]!r}")
    if isinstance(function, ast.ClassDef):
        raise CannotEdit(f"{names[-1]} is a class, and a skip there would hide all of its tests: name one of them")
    if function is None:
        raise CannotEdit(
            f"{module.file} has no `def {names[-1]}` {f'in {owner.name}' if owner else 'at its top level'}. "
            "If the test is inherited or generated, name the def that it comes from, and single it out with --when"
        )
    if owner and _has_heirs(module, owner):
        conditions.append(f"type(self).__name__.startswith({owner.name!r})" if device else _is_exactly(owner))
    target = SkipTarget(function, owner, tuple(conditions), ("dtype",) if device else ())
    return target if case is None else _one_case(module, target, case)


def _is_exactly(owner: ast.ClassDef) -> str:
    return f"type(self) is {owner.name}"


def _named(body: list[ast.stmt], name: str) -> Function | ast.ClassDef | None:
    """The last, as it is the one that counts. It may stand under `if` or `try`, if no other can take its place."""
    found = [(one, path) for one, path in statements(body) if isinstance(one, Definition) and one.name == name]
    if len(found) > 1 and found[-1][1]:
        lines = " and ".join(str(one.lineno) for one, _ in found)
        raise CannotEdit(f"{name} is defined at lines {lines}, and any may be the one that runs: add the skip by hand")
    return found[-1][0] if found else None


def _has_heirs(module: Module, owner: ast.ClassDef) -> bool:
    classes = (node for node in module.scopes.definitions(module.tree) if isinstance(node, ast.ClassDef))
    return any(last_name(base) == owner.name for node in classes for base in node.bases)


def _one_case(module: Module, target: SkipTarget, wanted: str) -> SkipTarget:
    decorators = [*reversed(target.function.decorator_list), *reversed(getattr(target.owner, "decorator_list", []))]
    calls = [one for one in decorators if isinstance(one, ast.Call) and last_name(one) == "parametrize"]
    tables = [_cases(module, call) for call in calls]
    matching = [
        cases
        for cases in islice(product(*tables), _MAX_CASES)
        if all(case.id is not None for case in cases) and "-".join(case.id or "" for case in cases) == wanted
    ]
    if len(matching) != 1 or not calls:
        raise CannotEdit(f"cannot tell from the source which case [{wanted}] is: {_BY_HAND}")
    cases = matching[0]
    element = cases[0].element
    is_inline = target.function.decorator_list and target.function.decorator_list[0].lineno <= element.lineno
    is_own = len(cases) == 1 and is_inline and element.lineno < target.function.lineno and not target.conditions
    if is_own and isinstance(element, ast.Call) and last_name(element) == "param":
        target = replace(target, param=element)
    values = {name: value for case in cases for name, value in case.values.items()}
    is_indirect = any(keyword(call, "indirect") for call in calls)
    is_clear = all(map(_is_comparable, values.values())) and not any(map(_has_twin, cases, tables))
    class_names = module.scopes.binders(target.owner).keys() if target.owner else set()
    is_the_classes = any(names_in(value) & class_names for value in values.values())  # a method cannot see those
    if is_indirect or is_the_classes or not is_clear:
        return replace(target, obstacle=f"the values of case [{wanted}] cannot be compared safely: {_BY_HAND}")
    tests = [f"{name} {'is' if _is_singleton(value) else '=='} {ast.unparse(value)}" for name, value in values.items()]
    return replace(target, conditions=(*target.conditions, *tests), parameters=(*target.parameters, *values))


def _cases(module: Module, call: ast.Call) -> list[GeneratedTest]:
    given, values, ids = argument(call, 0, "argnames"), argument(call, 1, "argvalues"), keyword(call, "ids")
    if isinstance(values, ast.Name) and isinstance(bound := module.names.get(values.id), Elements):
        values = bound
    listed = [text_of(one) or "" for one in given.elts] if isinstance(given, Elements) else [text_of(given) or ""]
    names = [name.strip() for name in ",".join(listed).split(",") if name.strip()]
    cases = []
    for index, element in enumerate(values.elts if isinstance(values, ast.List | ast.Tuple) else []):
        parts, own_id = [element], None
        if isinstance(element, ast.Call) and last_name(element) == "param":
            parts, own_id = element.args, text_of(argument(element, len(element.args), "id"))
        elif isinstance(element, Elements) and (len(names) > 1 or isinstance(given, Elements)):
            parts = element.elts
        if len(parts) != len(names):
            continue
        if ids and own_id is None:
            in_list = ids.value.elts[index : index + 1] if isinstance(ids.value, Elements) else []
            spellings = [text_of(one) for one in in_list]
        elif own_id is None:
            choices = [_ids(value, f"{name}{index}") for name, value in zip(names, parts, strict=True)]
            spellings = ["-".join(choice) for choice in islice(product(*choices), 64)]
        else:
            spellings = [own_id]
        cases += [GeneratedTest(one, element, dict(zip(names, parts, strict=True))) for one in spellings]
    return cases


def _ids(value: ast.expr, numbered: str) -> list[str]:
    """What pytest may call a value: itself, its `__name__`, or its argument's name and its number."""
    if isinstance(value, ast.Constant | ast.UnaryOp):
        return [text_of(value) or ast.unparse(value)]
    return [last_name(value), numbered] if isinstance(value, ast.Name | ast.Attribute) else [numbered]


def _is_comparable(value: ast.expr) -> bool:
    """A bare name may be an array, and `nan` equals nothing."""
    if isinstance(value, Elements):
        return all(map(_is_comparable, value.elts))
    if isinstance(value, ast.Name):
        return value.id in ("int", "float", "complex", "bool", "str", "bytes")
    if isinstance(value, ast.UnaryOp):
        return _is_comparable(value.operand)
    return isinstance(value, ast.Constant | ast.Attribute) and last_name(value).lower() != "nan"


def _has_twin(case: GeneratedTest, table: list[GeneratedTest]) -> bool:
    """Whether another case has equal values, as 1 and 1.0 are, so that the condition would skip that too."""

    def is_matched(mine: ast.expr, other: ast.expr) -> bool:
        if isinstance(mine, ast.Constant) and isinstance(other, ast.Constant) and not _is_singleton(mine):
            return bool(mine.value == other.value)
        return ast.dump(mine) == ast.dump(other)

    others = (one for one in table if one.element is not case.element)
    return any(all(is_matched(value, one.values[name]) for name, value in case.values.items()) for one in others)


def _is_singleton(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and (value.value is None or isinstance(value.value, bool))
