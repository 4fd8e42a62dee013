"""What becomes of a condition when one platform is taken out of it, and how such answers combine."""

import ast
import re
from dataclasses import dataclass, replace

from bot.skips.analysis.steps import Drop

_CAPABILITY = re.compile(
    r"version|(?<![a-z])(?:ver|arch)(?![a-z])|ArchName|ArchAny|gfx|sm_?\d\d|mi\d{3}|navi|capabilit|device_count"
    r"|num_gpus|supports|(?<![a-z])(?:has|have)_|available|multigpu",
    re.IGNORECASE,
)
# These have the words of a capability, but only ask which platform this is.
_PLAIN_PREDICATE = re.compile(r"version\.(hip|cuda)\b(?!\.| [<>])|cuda\.is_available")


@dataclass(frozen=True, kw_only=True)
class ConditionEdit:
    """How one platform is taken out of a condition. With no field set, the whole condition goes."""

    drops: tuple[Drop, ...] = ()  # only these operands go
    part_of: str | None = None  # the platform is inside this, which means more and cannot be edited here
    is_capability: bool = False  # it holds only for some versions, hardware or features

    @property
    def goes_whole(self) -> bool:
        return not self.drops and not self.part_of


# The platforms on which a condition leads to a skip, each with the edit that takes it out.
Platforms = dict[str, ConditionEdit]


def names_capability(text: str) -> bool:
    """Whether some code or name speaks of a version, an architecture or a feature."""
    return _CAPABILITY.search(text) is not None


def looks_like_capability(node: ast.AST) -> bool:
    """Whether a condition asks for a version, an architecture or a feature, and not just for a platform."""
    return names_capability(_PLAIN_PREDICATE.sub("", ast.unparse(node)))


def only_part_of(platforms: Platforms, whole: str) -> Platforms:
    """Marks every platform as lying inside something that cannot be edited here."""
    return {
        platform: ConditionEdit(part_of=whole, is_capability=edit.is_capability) for platform, edit in platforms.items()
    }


def through_alias(platforms: Platforms, name: str) -> Platforms:
    """Gives the platforms as a use of an alias sees them.

    The use can go whole, but the alias's definition is never edited, because others use it.
    """
    in_part = {platform: edit for platform, edit in platforms.items() if not edit.goes_whole}
    return platforms | only_part_of(in_part, name)


def uncertain(platforms: Platforms, name: str) -> Platforms:
    """Gives the platforms of a name that has been shadowed or rebound, or has several definitions that differ."""
    doubt = f"what {name} can mean here, as it is a parameter or a variable, or has several definitions"
    return only_part_of(platforms, doubt)


def joined(
    node: ast.BoolOp | ast.Call, operands: list[ast.expr], edits: dict[ast.expr, ConditionEdit], needs_all: bool
) -> ConditionEdit:
    """Gives one platform's edit for several conditions together, from the edits of those that have it in them.

    `needs_all` says that it takes every operand to make the skip hold, as with `and`.
    """
    going = [operand for operand, edit in edits.items() if edit.goes_whole]
    is_capability = any(edit.is_capability for edit in edits.values())
    if needs_all and not is_capability:
        others = [operand for operand in operands if operand not in going[:1]]
        is_capability = any(looks_like_capability(operand) for operand in others)

    if needs_all and going:
        # Dropping the platform from `ROCM and B` would skip on every other platform too.
        return ConditionEdit(is_capability=is_capability)
    if len(going) == len(operands):
        return ConditionEdit(is_capability=is_capability)

    drops = [Drop(node, operand) for operand in going]
    part_of = None
    for edit in edits.values():
        drops += edit.drops
        part_of = part_of or edit.part_of
    if isinstance(node, ast.BoolOp):
        drops = [replace(drop, condition=node) for drop in drops]
    return ConditionEdit(drops=tuple(drops), part_of=part_of, is_capability=is_capability)
