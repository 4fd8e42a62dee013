"""Snapshots of the state that tests share. Each can say what has changed since it was taken, and put that back."""

from __future__ import annotations

from typing import Any, Callable, Iterator, NamedTuple, Protocol


class Difference(NamedTuple):
    """One piece of state that is no longer as it was."""

    key: str  # the same in every process
    facts: dict[str, Any]  # the fields of `bot.fix.order.leaks.ChangedState`; never a value, which may be a secret
    put_back: Callable[[], Any]


class Snapshot(Protocol):
    """Some kind of state, as it was when this was made."""

    def differences(self) -> Iterator[Difference]: ...
