"""Gives a Python file as it would be with all its skips removed, which stays the same while they go one by one.

The file is read alone and with no settings, so that any machine gets the same result. A skip that cannot be recognised
or removed that way stays in it.
"""

from functools import partial
from pathlib import Path

from bot.settings.load import Settings
from bot.skips.analysis.conditions import Conditions
from bot.skips.analysis.locations import SkipLocation
from bot.skips.analysis.marks import Marks
from bot.skips.analysis.side_effects import SideEffects
from bot.skips.analysis.steps import Step
from bot.skips.edit.python_removal import prune
from bot.skips.python_search import find_in_python
from bot.sourcecode.modules import Module, Modules
from bot.sourcecode.text import SourceFile

MAX_ROUNDS = 6


def without_skips(module: Module) -> tuple[Module, list[SkipLocation]]:
    """Gives the edited module, and the skips that the original has."""
    side_effects = _fresh_reader()
    original_skips = skips = find_in_python(module, side_effects)
    for _ in range(MAX_ROUNDS):
        steps = _steps_of_one_round(skips)
        if not steps:
            break
        try:
            text = prune(module.source, module.tree, steps, partial(side_effects.can_drop, module=module))
            module = Module(module.file, SourceFile(text))
        except (SyntaxError, ValueError):
            break
        side_effects = _fresh_reader()
        skips = find_in_python(module, side_effects)
    return module, original_skips


def _fresh_reader() -> SideEffects:
    """A reader remembers definitions by their lines, so each text needs one of its own."""
    return SideEffects(Marks(Conditions(Settings(), Modules(Path(), []))))


def _steps_of_one_round(skips: list[SkipLocation]) -> list[Step]:
    """Takes only one platform out of each skip, since `ROCM or WINDOWS` cannot lose both its operands."""
    platform_at: dict[tuple[int, int], str] = {}
    steps: list[Step] = []
    for skip in skips:
        if skip.refusal:
            continue
        chosen = platform_at.setdefault(skip.lines, skip.platform)
        if skip.platform == chosen:
            steps += skip.steps
    return list(dict.fromkeys(steps))
