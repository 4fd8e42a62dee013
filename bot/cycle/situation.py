"""Builds the `Situation` that every kind of cycle starts from."""

from datetime import datetime
from pathlib import Path

from bot.history.store import History
from bot.policy.forge import Forge
from bot.policy.issues.causes import find_causes
from bot.policy.issues.topics import Topics
from bot.policy.ledger import Ledger
from bot.policy.situation import Repository, Situation
from bot.policy.wording import Wording
from bot.settings.files import project_root
from bot.settings.load import Settings
from bot.verdicts.assessment import Assessment
from bot.verdicts.snapshot import Snapshot

_OUR_WORDING = Wording()  # each template is compiled once, however many days are replayed


def find_checkout() -> Path | None:
    root = project_root()
    return root if (root / ".git").exists() else None


def situation_of(
    history: History,
    snapshot: Snapshot,
    settings: Settings,
    *,
    ledger: Ledger,
    forge: Forge,
    files: Repository,
    now: datetime,
) -> Situation:
    assessment = Assessment(snapshot, settings)
    causes = find_causes(assessment)
    return Situation(
        assessment=assessment,
        causes=causes,
        topics=Topics(assessment, causes),
        ledger=ledger,
        forge=forge,
        repository=files,
        settings=settings,
        wording=Wording(settings.template_overrides) if settings.templates else _OUR_WORDING,
        now=now,
        assessment_at=lambda time: Assessment(snapshot.until(time), settings),
        excerpts=history.excerpts,
    )
