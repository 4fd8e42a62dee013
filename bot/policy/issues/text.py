"""The title and the body of an incident's issue. `templates/github/` has their wording."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass

from bot.policy.issues import codeowners
from bot.policy.issues.causes import shows_a_bug
from bot.policy.issues.closing import has_long_been_quiet, is_cured, is_on_a_retired_platform
from bot.policy.markers import short_hash
from bot.policy.situation import Situation
from bot.support.formatting import cut_end, short_commit
from bot.verdicts.incidents.model import Incident
from bot.verdicts.incidents.repeat_command import command_to_repeat, failure_to_repeat
from bot.verdicts.model import Basis, Occurrence, State, Verdict, cause_key, diagnosis_of

TITLE_LENGTH = 120
FUNCTIONS_SHOWN, CASES_SHOWN, LOGS_SHOWN, FOLDERS_SHOWN = 15, 40, 5, 3


@dataclass(frozen=True, slots=True)
class Function:
    """The cases of one function in an incident."""

    name: str
    cases: list[str]
    platforms: list[str]


def title_of(situation: Situation, incident: Incident, taken: Container[str]) -> str:
    """A title that is none of those that are taken."""
    title = situation.wording.title(
        "issue",
        incident=incident,
        broken=incident.state is State.BROKEN,
        test=incident.tests[0] if incident.tests else incident.subject,
        others=len(incident.tests[1:]),
        platforms=incident.platforms,
    )
    for ending in ("", f" (since {short_commit(incident.first_job.commit)})"):
        candidate = cut_end(title, TITLE_LENGTH - len(ending)) + ending
        if candidate not in taken:
            return candidate
    ending = f" ({incident.id})"
    return cut_end(title, TITLE_LENGTH - len(ending)) + ending


def facts_of(situation: Situation, incident: Incident, cured: bool) -> str:
    """A hash of what is worth an edit of the issue."""
    onset = incident.onset
    facts: list[object] = [cured, incident.title, len(incident.verdicts), incident.changed, incident.first_job.key]
    facts += [onset and onset.last_good and onset.last_good.key, incident.newest_job.key]
    for verdict in incident.verdicts[:FUNCTIONS_SHOWN]:
        watch = situation.watch(verdict.test, verdict.platform)
        grown = round(8 * math.log1p(verdict.runs + verdict.trial_runs))  # a few more passes are no news
        facts += [verdict.test, verdict.platform, str(verdict.state), len(verdict.sightings), grown]
        facts += [watch.held, watch.fix and watch.fix.reason]
    return short_hash(facts)


def text_of(situation: Situation, incident: Incident, cured: bool) -> str:
    if incident.halts:
        return situation.wording.render("halted.md", incident=incident, log_of=situation.assessment.summary_of)
    example = incident.example
    assert example
    functions = list(incident.functions.items())
    leads = [_lead(situation, verdicts) for _, verdicts in functions[:FUNCTIONS_SHOWN]]
    shown = [(verdict, situation.watch(verdict.test, verdict.platform)) for verdict in leads]
    own = next(one for one in incident.verdicts if (one.test, one.platform) == (example.test, example.job.platform))
    alike = [one for one in own.sightings if cause_key(one) == cause_key(example)]
    logs = _one_for_each_job(incident)
    return situation.wording.render(
        "issue.md",
        incident=incident,
        cured=cured,
        endings=_endings(situation, incident.verdicts) if cured else set(),
        tests=shown,
        functions=[_function(name, verdicts) for name, verdicts in functions[:FUNCTIONS_SHOWN]],
        more=len(functions) - len(shown),
        cases=incident.tests[:CASES_SHOWN],
        recent_since=situation.assessment.recent_since,
        log_of=situation.assessment.summary_of,
        signature=example.signature,
        place=_place_of(example),
        excerpt=situation.excerpts([example.failure_id]).get(example.failure_id, ""),
        diagnosis=diagnosis_of([*(one for one in alike if one is not example), example]),
        bug=shows_a_bug(alike) or any(watch.fix and watch.fix.bug for _, watch in shown),
        failures=len(logs),
        sightings=logs[:LOGS_SHOWN],
        command=command_to_repeat(incident),
        command_platform=failure_to_repeat(incident).job.platform,
        owners=_owners(situation, leads),
        mention_owners=situation.policy.mention_owners,
    )


def _place_of(failure: Occurrence) -> str | None:
    """Where it failed, less the folder that CI happened to check the project out in."""
    file, line = failure.signature.file, failure.signature.line
    if not file:
        return None
    own_file = failure.test.partition("::")[0]
    folders = file.split("/")
    if file.endswith(f"/{own_file}"):
        file = own_file
    elif file.startswith("/") and len(folders) > FOLDERS_SHOWN + 3:
        file = "/".join(["...", *folders[-FOLDERS_SHOWN - 1 :]])
    return f"{file}:{line}" if line else file


def _lead(situation: Situation, verdicts: Sequence[Verdict]) -> Verdict:
    """The case that speaks for its function: one that was measured, or else the worst."""
    return next((one for one in verdicts if situation.watch(one.test, one.platform).fix), verdicts[0])


def _function(name: str, verdicts: Sequence[Verdict]) -> Function:
    return Function(name, list(dict.fromkeys(one.test for one in verdicts)), sorted({one.platform for one in verdicts}))


def _one_for_each_job(incident: Incident) -> list[Occurrence]:
    """The newest first."""
    since = incident.first_job.time
    failures = (one for verdict in incident.verdicts for one in verdict.sightings if not one.job.edit)
    by_job = {one.job.key: one for one in failures if one.job.time >= since}
    return sorted(by_job.values(), key=lambda one: one.job.time, reverse=True)


def _endings(situation: Situation, verdicts: Sequence[Verdict]) -> set[str]:
    """What a reader must know of the evidence that closes the issue."""
    endings = set()
    for verdict in verdicts:
        if verdict.basis is Basis.GONE or is_on_a_retired_platform(situation, verdict):
            endings.add("gone")
        elif not is_cured(verdict) and has_long_been_quiet(situation, verdict):
            endings.add("quiet")
        if verdict.real_clean_runs < verdict.clean_runs:
            endings.add("implied")
    return endings


def _owners(situation: Situation, verdicts: Sequence[Verdict]) -> list[str]:
    repository = situation.repository
    text = next(filter(None, map(repository.read, codeowners.PLACES)), b"").decode("utf-8-sig", "replace")
    owners = []
    for verdict in verdicts[:5] if text else ():
        path = repository.locate(verdict.test, verdict.sightings[-1].signature.file)
        owners += codeowners.owners_of(path or verdict.test.partition("::")[0], text)
    return list(dict.fromkeys(owners))[:10]
