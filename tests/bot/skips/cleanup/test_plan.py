"""The groups of skips, their order and their counts, and how `skips list` prints them."""

import json

import pytest

from tests.support.skips import Project, run_skips


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)


def write_skips(project, reasons):
    tests = [f"@skipIfRocm(msg={reason!r})\ndef test_{number}(): ...\n" for number, reason in enumerate(reasons)]
    project.write("test_a.py", "".join(tests))
    return project.skips()


def test_skips_are_grouped_by_issue_and_else_by_reason(project):
    url = "https://example.org/a/b/issues/7"
    write_skips(
        project, ["Wrong  sums.", "wrong sums", "wrong sums #8", "see #7", f"{url}#comment-1", url, "", "Skip!"]
    )
    assert [(group.issue, len(group.members)) for group in project.clean_up().groups] == [
        (url, 3),
        (None, 2),
        ("#8", 1),
        (None, 2),
    ]


def test_a_comment_stands_in_for_a_reason_that_says_nothing(project):
    project.write("test_a.py", '# wrong sums\n@skipIfRocm(msg="Skipped!")\ndef test_a(): ...')
    assert [group.reason for group in project.clean_up().groups] == ["wrong sums"]


def test_the_likeliest_to_go_come_first(project):
    reasons = ["needs gfx950", "fails 1", "too slow", "", "flaky", "fails 2", "fails 3", "fails 4"]
    skips = write_skips(project, reasons)
    project.tried(skips[1], "keep", failure="AssertionError")
    project.tried(skips[6], "more_runs", passes=4)
    project.tried(skips[7])
    assert [(group.reason, group.outlook, group.why) for group in project.clean_up().groups] == [
        ("fails 4", "can_go", "20 of 20 clean runs"),
        ("fails 3", "passing", "4 of 20 clean runs"),
        ("fails 2", "worth_a_trial", "its defect may be fixed"),
        ("flaky", "worth_a_trial", "its flakiness may be cured"),
        ("No reason given", "worth_a_trial", "it gives no reason"),
        ("too slow", "not_tried", "its reason speaks of no defect"),
        ("fails 1", "still_fails", "AssertionError"),
        ("needs gfx950", "stays", "it states a capability, or warns of harm"),
    ]


def test_the_worst_platform_decides_and_is_the_one_to_try_again(project):
    [skip] = write_skips(project, ["fails"])
    project.tried(skip, platform="rocm-new")
    project.tried(skip, "keep", platform="rocm old", failure="NaN")
    [planned] = project.clean_up().skips
    assert planned.prospect.why == "NaN on rocm old"
    assert planned.trial_command.endswith("--platform 'rocm old'")


def test_a_test_under_several_skips_counts_once(project):
    text = """
        @unittest.skipIf(IS_ROCM or IS_WINDOWS, "fails")
        class TestA:
            @skipIfRocm(msg="fails")
            def test_a(self): ...
            def test_b(self): ...
    """
    project.write("test_a.py", text)
    [group] = project.clean_up().groups
    assert (len(group.members), str(group.count)) == (3, "2")


def test_a_trial_raises_the_count_of_generated_tests(project):
    project.write("test_a.py", 'rows = [("add", f, g, "skipIfRocm")]')
    project.tried(project.skips()[0], tests=["test_a.py::test_add_half", "test_a.py::test_add_int"])
    assert str(project.clean_up().count) == "at least 2"


@pytest.mark.parametrize(
    ("text", "part", "why", "after"),
    [
        ('rows = [("a", f, g, "skipIfRocm:Half,Int")]\n', "Half", "Half passed; it stays for Int", '"skipIfRocm:Int"'),
        (
            "@skipIfRocm\nclass TestA:\n    def test_a(self): ...\n    def test_b(self): ...\n",
            "test_a",
            "test_a passed; it stays for test_b",
            "def test_a(self): ...\n    @skipIfRocm\n",
        ),
    ],
)
def test_a_skip_that_can_be_narrowed_gives_the_parts_and_the_command(project, text, part, why, after):
    project.write("test_a.py", text)
    project.tried(project.skips()[0], "narrow", failure="NaN", partial={"parts": [part]})
    [planned] = project.clean_up().skips
    assert (planned.prospect.outlook, planned.prospect.why) == ("can_narrow", why)
    run_skips(planned.remove_command)
    assert after in project.read("test_a.py")


def test_the_command_filters_by_stance(project):
    write_skips(project, ["fails", "", "needs gfx950"])
    listed = json.loads(run_skips("flakewarden skips list --stance capability --stance unexplained --json"))
    assert [(skip["line"], skip["group"]) for skip in listed["skips"]] == [(3, 0), (5, 1)]
    assert (listed["summary"]["test_count"], listed["summary"]["test_count_is_exact"]) == (2, True)
    assert not (project.root / ".flakewarden").exists()


def test_a_long_listing_is_cut_and_says_so(project):
    write_skips(project, [f"fails {number // 4}" for number in range(104)])
    printed = run_skips("flakewarden skips list")
    assert printed.startswith("fails 0\n  4 skips, 4 tests; worth a trial: its defect may be fixed\n  test_a.py:1 ")
    assert "Skips: 104 (104 defect), in 26 groups, holding back 104 tests." in printed
    assert "60 of them are shown" in printed
    assert run_skips("flakewarden skips list --all").count("test_a.py:") == 104


def test_a_history_that_cannot_be_read_costs_only_the_trials(project, monkeypatch):
    write_skips(project, ["fails"])
    project.write("history.db", "This is no database, however long it goes on." * 9)
    monkeypatch.setenv("FLAKEWARDEN_DB", "history.db")
    assert "Skips: 1 " in run_skips("flakewarden skips list")
