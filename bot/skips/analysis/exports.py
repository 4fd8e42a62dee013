"""Tells whether other modules of the project take a name from a module."""

import ast

from bot.skips.analysis.syntax import name_or_callee, text_of
from bot.sourcecode.modules import UNREADABLE, Module, Modules


def module_stem(file: str) -> str:
    """Gives the last word of a module's dotted name: `b` for both `a/b.py` and `a/b/__init__.py`."""
    path = file.removesuffix(".py").removesuffix("/__init__")
    return path.rpartition("/")[2]


def is_passed_on(file: str, name: str, modules: Modules, seen: frozenset[str] = frozenset()) -> bool:
    """Whether another module may get the name from this file, as from a shared helper."""
    stem = module_stem(file)
    if modules.is_named_in_a_string(stem, name):
        return True
    for importer in modules.mentioning(stem):
        if importer == file or importer in seen:
            continue
        data = modules.bytes_of(importer)
        has_the_name = name.encode() in data
        if not has_the_name and b"import *" not in data:
            continue
        try:
            module = modules.read(importer)
        except UNREADABLE:
            # Nothing shows that it does not take the name.
            return True
        if any(_last_word(star) == stem for star in module.stars):
            # It gets every name, and either uses this one or may hand it further on.
            if has_the_name or is_passed_on(importer, name, modules, seen | {file}):
                return True
        elif any(_takes(node, name, stem, module) for node in ast.walk(module.tree)):
            return True
    return False


def _takes(node: ast.AST, name: str, stem: str, module: Module) -> bool:
    """Whether a node of a module reaches the name in the module that is called `stem`."""
    if isinstance(node, ast.ImportFrom) and _last_word(node.module or "") == stem:
        return any(alias.name == name for alias in node.names)
    if isinstance(node, ast.Attribute):
        return node.attr == name and _is_module(node.value, stem, module)
    if isinstance(node, ast.Call) and len(node.args) > 1:  # `getattr`, `monkeypatch.setattr` or `patch.object`
        owner, attribute = node.args[:2]
        return text_of(attribute) == name and _is_module(owner, stem, module)
    return False


def _is_module(node: ast.expr, stem: str, module: Module) -> bool:
    if origin := module.import_of(node):
        return _last_word(origin.name or origin.module) == stem
    return name_or_callee(node) == stem


def _last_word(dotted_name: str) -> str:
    return dotted_name.rpartition(".")[2]
