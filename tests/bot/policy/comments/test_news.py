"""Work is spent on the pull requests that have news, and no news is missed. The steps run with no server."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bot.cycle.loop import Cycle, CycleOptions
from bot.cycle.performers import DryRunPerformer
from bot.cycle.repository import RepositoryFiles
from bot.cycle.situation import situation_of
from bot.history.store import open_history
from bot.policy.actions import ForgeNoAnswer
from bot.policy.comments import answers, plan
from bot.policy.forge import Forge, Pull
from bot.policy.ledger import Ledger, from_text, to_text
from bot.quarantine.entries import known_fingerprint
from bot.settings.load import Settings
from tests.support.timeline import NOISE, OTHER, START, TEST, Timeline, failed


class CountingForge(Forge):
    """Notes whose comments were read. Each is a request to GitHub."""

    def __init__(self):
        super().__init__()
        self.read = set()

    def comments(self, number):
        self.read.add(number)
        return super().comments(number)


class Project(Timeline):
    def __init__(self, history):
        super().__init__(history)
        self.forge = CountingForge()
        self.performer = DryRunPerformer(self.forge)
        self.ledger, self.files, self.now = Ledger(), {}, START
        self.policy = {"issues": False, "quarantine_prs": False, "digest": False}

    def fail_in(self, *numbers, signature=NOISE):
        for number in numbers:
            self.forge.remember(Pull(number=number, title="", created=START, branch=f"topic{number}", head=""))
            self.add({"passed": (OTHER,), "results": (failed(TEST, signature),)}, pr=number, branch=f"topic{number}")

    def let_them_go_dormant(self):
        self.play(".", time=START + timedelta(days=10))

    def act(self):
        """Gives each action with its pull request."""
        settings = Settings(policy=self.policy)
        files = RepositoryFiles("", lambda path, commit: self.files.get(path), None, settings)
        parts = {"ledger": self.ledger, "forge": self.forge, "files": files, "now": self.now}
        cycle = Cycle(situation_of(self.history, self.history.snapshot(), settings, **parts), self.performer)
        self.forge.read.clear()
        result = cycle.run(CycleOptions())
        self.ledger = from_text(to_text(cycle.ledger).encode())
        return sorted((done.entry.action, done.entry.number) for done in result.actions)

    def said(self, number):
        (comment,) = self.forge.threads[number].values()
        return comment.marked.text


@pytest.fixture
def project(tmp_path):
    with open_history(tmp_path / "history.db") as history:
        yield Project(history).play(".R.R.R" + "." * 10)


@pytest.mark.parametrize("count", [3, 9])
def test_one_new_run_costs_the_same_among_few_and_many(project, monkeypatch, count):
    project.fail_in(*range(1, count + 1))
    assert len(project.act()) == count
    entries = []
    entry_for = answers.entry_for
    monkeypatch.setattr(answers, "entry_for", lambda *given: entries.append(given) or entry_for(*given))
    project.fail_in(2)
    assert project.act() == [("update_comment", 2)]
    assert project.forge.read == {2}
    assert len(entries) <= 2


def test_a_pull_requests_own_errors_never_set_the_usual_size(project):
    project.fail_in(1)
    project.act()
    project.fail_in(1, signature=replace(NOISE, max_abs=20 * NOISE.max_abs))
    project.fail_in(2, signature=replace(NOISE, mismatched=30))
    assert project.act() == [("comment", 2), ("update_comment", 1)]
    assert "far larger" in project.said(1) and "far larger" in project.said(2)
    assert (project.act(), project.forge.read) == ([], set())


def test_a_dormant_comment_follows_the_quarantine_and_the_verdict(project):
    project.fail_in(1)
    project.act()
    project.let_them_go_dormant()
    entry = f'test = "{TEST}"\nfingerprint = "{known_fingerprint(NOISE)}"\nmax_error = 1e-6\n'
    project.files["flakewarden-quarantine.toml"] = f"[[quarantine]]\n{entry}".encode()
    assert ("update_comment", 1) in project.act()
    assert "quarantined for" in project.said(1)
    for hour in range(12):
        project.play("F", time=START + timedelta(days=11, hours=hour))
    assert ("update_comment", 1) in project.act()
    assert "Broken on main" in project.said(1)


def test_dormant_pull_requests_are_searched_a_few_at_a_time_and_only_once(project, monkeypatch):
    monkeypatch.setattr(plan, "MAX_SEARCHES", 2)
    project.fail_in(1, 2, 3)
    project.let_them_go_dormant()
    for expected in ({3, 2}, {1}, set()):
        assert (project.act(), project.forge.read) == ([], expected)
    project.add({"results": (failed(),), "passed": (OTHER,)}, pr=1, branch="topic1", time=START + timedelta(days=11))
    assert (project.act(), project.forge.read) == ([("comment", 1)], {1})


def test_a_dormant_comment_is_found_again_when_the_ledger_is_lost(project):
    project.fail_in(1)
    project.act()
    project.ledger = Ledger()
    for hour in range(12):
        project.play("F", time=START + timedelta(days=11, hours=hour))
    assert project.act() == [("update_comment", 1)]


def test_what_the_daily_cap_holds_back_costs_nothing_until_its_turn(project):
    project.policy["comments_per_day"] = 1
    project.fail_in(1, 2)
    assert project.act() == [("comment", 2)]
    assert (project.act(), project.forge.read) == ([], set())
    project.now += timedelta(days=1)
    assert project.act() == [("comment", 1)]


def test_a_comment_whose_answer_was_lost_is_not_taken_for_none(project, monkeypatch):
    project.policy["comments_per_day"] = 0
    project.fail_in(1)
    project.act()
    project.policy["comments_per_day"] = 1
    write = project.performer.write

    def lose_the_answer(*given):
        project.forge.remember(write(*given))
        raise ForgeNoAnswer("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(project.performer, "write", lose_the_answer)
        assert project.act() == []
    project.fail_in(1)
    assert project.act() == [("update_comment", 1)]


def test_a_deleted_comment_comes_back_only_with_a_new_run(project):
    project.fail_in(1)
    project.act()
    project.forge.threads[1].clear()
    assert project.act() == []
    project.fail_in(1)
    assert project.act() == [("comment", 1)]
