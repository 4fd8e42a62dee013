"""Writes the tables of the reference pages from the code: `uv run python docs/reference/generate.py`.

Each page's own text ends at the line `MARK`, and all that follows it is generated. A test checks that it is current.
The commands and settings come straight from the code. The other pages come from the `.jinja` files beside this one,
which name each constant, record and enum as "module:name".
"""

import ast
import dataclasses
import inspect
import json
from collections import Counter
from datetime import timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal, get_args, get_origin

import jinja2
import typer

from bot.cli.app import build_app
from bot.settings.load import Settings
from bot.settings.section import SettingsTable

FOLDER = Path(__file__).parent
MARK = "<!-- The rest of this page is written by generate.py. -->\n"
SHARED_FROM = 4  # commands: an option that so many have is described once


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def commands_in(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_in(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def parameter_row(parameter):
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar or parameter.name.upper()
    else:
        spelling = ", ".join([*parameter.opts, *parameter.secondary_opts])
        if not parameter.is_flag:
            spelling += f" {parameter.metavar or parameter.opts[0].lstrip('-').upper()}"
    meaning = parameter.help
    if parameter.default is not None and not isinstance(parameter.default, bool):
        meaning += f" Default: `{parameter.default}`."
    return f"`{spelling}`", meaning


def commands():
    found = dict(commands_in(typer.main.get_command(build_app(""))))
    uses = Counter(parameter_row(parameter) for command in found.values() for parameter in command.params)
    shared = [row for row, count in uses.items() if count >= SHARED_FROM]
    text = "\n## Options that many commands have\n\n" + table(["Option", "Meaning"], shared)
    for name, command in found.items():
        rows = [parameter_row(parameter) for parameter in command.params]
        text += f"\n## `{name}`\n\n{command.help}"
        if also := [row[0].strip("`").split()[0].rstrip(",") for row in rows if row in shared]:
            text += " It takes " + ", ".join(f"`{option}`" for option in also) + "."
        text += "\n"
        if own_rows := [row for row in rows if row not in shared]:
            text += "\n" + table(["Option", "Meaning"], own_rows)
    return text


def meanings_of_keys(model):
    """Reads the text that stands under each field of a settings class."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    meanings = {}
    for field, below in pairwise(definition.body):
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
            meanings[field.target.id] = " ".join(below.value.value.split())
    return meanings


def is_table(annotation):
    return inspect.isclass(annotation) and issubclass(annotation, SettingsTable)


def setting_row(key, field, meaning):
    default = field.get_default(call_default_factory=True)
    for annotation in (field.annotation, *get_args(field.annotation)):
        if get_origin(annotation) is Literal and key != "digest_day":
            meaning += " Choose from " + ", ".join(f"`{choice}`" for choice in get_args(annotation)) + "."
    shown = "" if default in (None, [], {}) else f"`{json.dumps(default)}`"
    return f"`{key}`", shown, meaning


def settings(model=Settings, prefix=""):
    meanings = meanings_of_keys(model)
    rows = []
    inner_tables = ""
    for key, field in model.model_fields.items():
        value_types = get_args(field.annotation)
        if is_table(field.annotation):
            inner_tables += settings(field.annotation, f"{prefix}{key}.")
        elif value_types and is_table(value_types[-1]):
            inner_tables += settings(value_types[-1], f"{prefix}{key}.NAME.")
        else:
            rows.append(setting_row(key, field, meanings[key]))
    heading = f"`[{prefix.removesuffix('.')}]`" if prefix else "General"
    return f"\n## {heading}\n\n{inspect.getdoc(model)}\n\n{table(['Key', 'Default', 'Meaning'], rows)}{inner_tables}"


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def keys(record_name, without=()):
    """Lists the fields of a dataclass or a pydantic model, which are its JSON keys."""
    record = resolve_name(record_name)
    if dataclasses.is_dataclass(record):
        names = [field.name for field in dataclasses.fields(record)]
    else:
        names = record.model_fields
    return quoted(name for name in names if name not in without)


def values(enum_name):
    return quoted(resolve_name(enum_name))


def number(constant_name):
    return f"{resolve_name(constant_name):,}"


def maximum(model_name, field_name):
    """Writes the upper bound of a pydantic model's field."""
    constraints = resolve_name(model_name).model_fields[field_name].metadata
    (bound,) = [constraint.le for constraint in constraints if hasattr(constraint, "le")]
    return f"{bound:,}"


def size(constant_name):
    """Writes a number of bytes as whole megabytes, of whichever kind the constant was counted in."""
    count = resolve_name(constant_name)
    for unit, name in ((10**6, "MB"), (2**20, "MiB")):
        if count % unit == 0:
            return f"{count // unit:,} {name}"
    return f"{count:,} bytes"


def duration(constant_name):
    """Writes a timedelta, or a number of seconds, in the largest unit of which it is several."""
    value = resolve_name(constant_name)
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    for unit, name in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds > unit and seconds % unit == 0:
            return f"{seconds / unit:g} {name}"
    return f"{seconds:g} seconds"


def from_template(name):
    template = jinja2.Template((FOLDER / name).read_text(), keep_trailing_newline=True)
    helpers = {helper.__name__: helper for helper in (keys, values, number, maximum, size, duration)}
    return "\n" + template.render(helpers, value=resolve_name)


PAGES = {
    "commands.md": commands,
    "settings.md": settings,
    "json.md": partial(from_template, "json.jinja"),
    "limits.md": partial(from_template, "limits.jinja"),
}


def current_text(name):
    own_text, _, _ = (FOLDER / name).read_text().partition(MARK)
    return own_text + MARK + PAGES[name]()


if __name__ == "__main__":
    for name in PAGES:
        (FOLDER / name).write_text(current_text(name))
