"""What every kind of cycle starts from."""

from datetime import datetime
from pathlib import Path

from bot.history.store import History
from bot.policy.forge import Forge
from bot.policy.issues.causes import find_cases
from bot.policy.issues.topics import Topics
from bot.policy.ledger import Ledger
from bot.policy.markdown import Wording
from bot.policy.situation import Repository, Situation
from bot.settings.load import Settings, project_root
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
    ledger: Ledger,
    forge: Forge,
    repository: Repository,
    now: datetime,
) -> Situation:
    assessment = Assessment(snapshot, settings)
    cases = find_cases(assessment)
    return Situation(
        assessment=assessment,
        cases=cases,
        topics=Topics(assessment, cases),
        ledger=ledger,
        forge=forge,
        repository=repository,
        settings=settings,
        wording=Wording(settings.template_overrides) if settings.templates else _OUR_WORDING,
        now=now,
        assessment_at=lambda time: Assessment(snapshot.until(time), settings),
        excerpts=history.excerpts,
    )
