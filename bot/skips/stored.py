"""Turns a skip into the JSON that commands print, and reads one back from the listing that the history keeps."""

from dataclasses import fields
from datetime import datetime
from typing import Any

from bot.skips.model import Effect, HeldTests, Idiom, Skip, Stance
from bot.support.strict_json import plain

_INTERNAL = ("held", "pin", "context", "has_twins", "tried_only_by_name")
_PUBLIC = [field.name for field in fields(Skip) if field.name not in _INTERNAL]


def public_fields(skip: Skip) -> dict[str, Any]:
    document = {name: plain(getattr(skip, name)) for name in _PUBLIC}
    return document | {"pinned_key": skip.pinned_key, "worth_a_trial": skip.worth_a_trial}


def load_skip(stored: dict[str, Any]) -> Skip:
    """Reads what `plain` made of a skip. What a listing does not say of it counts as unknown."""
    held = stored.get("held", {})
    return Skip(
        key=stored["key"],
        file=stored["file"],
        line=stored["line"],
        end_line=stored.get("end_line", stored["line"]),
        own_line=stored.get("own_line", stored["line"]),
        platform=stored["platform"],
        idiom=Idiom(stored.get("idiom", Idiom.DECORATOR)),
        effect=Effect(stored.get("effect", Effect.SKIP)),
        tests=tuple(stored["tests"]),
        parts=tuple(stored.get("parts", ())),
        code=stored["code"],
        reason=stored["reason"],
        issue=stored["issue"],
        stance=Stance(stored["stance"]),
        flaky=stored.get("flaky", False),
        refusal=stored.get("refusal"),
        since=datetime.fromisoformat(stored["since"]) if stored["since"] else None,
        comment=stored.get("comment", ""),
        held=HeldTests(cases=tuple(map(tuple, held.get("cases", ()))), is_exact=held.get("is_exact", False)),
        pin=stored.get("pin", ""),
        context=stored.get("context", ""),
        has_twins=stored.get("has_twins", False),
        tried_only_by_name=stored.get("tried_only_by_name", False),
    )
