"""Whether other modules of the project take a name from a module."""

import ast

from bot.skips.analysis.syntax import last_name, text_of
from bot.sourcecode.modules import UNREADABLE, Module, Modules


def is_passed_on(file: str, name: str, modules: Modules, seen: frozenset[str] = frozenset()) -> bool:
    """Whether another module gets the name from this one, as from a shared helper."""
    stem = file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]
    if modules.is_named_in_a_string(stem, name):
        return True
    for other in modules.mentioning(stem):
        data = modules.bytes_of(other)
        if other == file or other in seen or not (name.encode() in data or b"import *" in data):
            continue
        try:
            module = modules.read(other)
        except UNREADABLE:
            return True
        if any(star.rpartition(".")[2] == stem for star in module.stars):
            if name.encode() in data or is_passed_on(other, name, modules, seen | {file}):
                return True
        elif _takes(module, name, stem):
            return True
    return False


def _takes(module: Module, name: str, stem: str) -> bool:
    for node in ast.walk(module.tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").rpartition(".")[2] == stem:
            if any(alias.name == name for alias in node.names):
                return True
        elif isinstance(node, ast.Attribute) and node.attr == name and _is_module(module, node.value, stem):
            return True
        elif isinstance(node, ast.Call) and len(node.args) > 1:  # `getattr`, `monkeypatch.setattr` or `patch.object`
            owner, attribute = node.args[:2]
            if text_of(attribute) == name and _is_module(module, owner, stem):
                return True
    return False


def _is_module(module: Module, node: ast.expr, stem: str) -> bool:
    origin = module.import_of(node)
    full_name = (origin.name or origin.module) if origin else last_name(node)
    return full_name.rpartition(".")[2] == stem
