"""The steps that take a skip out of Python source. An idiom names them, and `edit/python_removal` makes them."""

import ast
from dataclasses import dataclass

from bot.skips.analysis.syntax import Container, Node
from bot.sourcecode.python import Definition
from bot.sourcecode.text import Splice


@dataclass(frozen=True)
class Drop:
    """Takes out an element, an argument, an operand or an imported name."""

    container: Container
    member: Node
    condition: ast.BoolOp | None = None  # the whole that it is in, whose other operands will run at other times


@dataclass(frozen=True)
class Undecorate:
    """Takes a decorator off a function or a class."""

    owner: Definition
    decorator: ast.expr


@dataclass(frozen=True)
class Delete:
    """Takes out a statement."""

    statement: ast.stmt


@dataclass(frozen=True)
class Settle:
    """Makes the condition of an `if` a constant, and takes out the branch that can no longer run."""

    statement: ast.If
    value: bool


@dataclass(frozen=True)
class Become:
    """Puts other code in the place of an expression."""

    expression: ast.expr
    code: str


Step = Become | Drop | Undecorate | Delete | Settle | Splice
