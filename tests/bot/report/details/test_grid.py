"""An incident's grid of runs by tests."""

from bot.report.details.incident import details_of_incident
from bot.report.details.limits import BRIEF, FULL
from bot.report.links import Links
from bot.report.overview import Overview
from tests.support.incidents import PRICE, play
from tests.support.timeline import OTHER, TEST, Timeline, failed

LETTERS = {"failed": "F", "some": "f", "retried": "R", "passed": ".", "implied": ",", "skipped": "s", "unread": "g"}
LETTERS |= {"uncounted": "O", "absent": "-"}


def grid_of(ci, limits=FULL):
    assessment = ci.assessment()
    [grid] = details_of_incident(Overview(assessment, Links()), assessment.incidents[0], limits).grids
    return grid


def drawn(grid, row=None):
    """A row as letters, with `|` before the start and the number of the runs that are left out in brackets."""
    letters = ""
    for position, (column, cell) in enumerate(zip(grid.columns, (row or grid.rows[0]).cells, strict=True)):
        letters += f"({column.left_out_before})" if column.left_out_before else ""
        letters += "|" if position == grid.start else ""
        letters += LETTERS[cell.style]
    return letters


def test_it_shows_what_each_run_says_and_marks_the_start(history):
    assert drawn(grid_of(Timeline(history).play(".,s.gFFgFF"))) == ".,s.g|FFgFF"


def test_a_long_streak_keeps_its_start_its_last_good_run_and_its_end_in_sight(history):
    grid = grid_of(Timeline(history).play("." * 5 + "g" * 6 + "F" * 30), BRIEF)
    assert drawn(grid) == ".(3)ggg|FFF(19)FFFFFFFF"
    assert grid.first_job.commit == "commit12"


def test_a_function_sums_up_its_cases_and_unfolds_to_them(history):
    ci = Timeline(history)
    play(ci, {"a.py::test_x[1]": ("....FFFF", PRICE), "a.py::test_x[2]": (".s..FFFF", PRICE)})
    play(ci, {"a.py::test_x[1]": ("F", PRICE), "a.py::test_x[2]": ("-", PRICE)})
    grid = grid_of(ci)
    [row] = grid.rows
    assert (row.name, drawn(grid), row.cells[-2].words) == ("a.py::test_x", "....|FFFFF", "2 of 2 cases failed")
    assert sorted(drawn(grid, case) for case in row.cases) == ["....|FFFFF", ".s..|FFFF-"]


def test_a_function_of_which_only_some_cases_failed_is_drawn_so(history):
    ci = Timeline(history)
    play(ci, {"a.py::test_x[1]": ("R.F.R..", PRICE), "a.py::test_x[2]": ("R.F.F.R", PRICE)})
    play(ci, {"a.py::test_x[1]": (".", PRICE), "a.py::test_x[2]": (".", PRICE)})
    assert drawn(grid_of(ci)) == "|R.F.f.R."


def test_shards_share_a_column_and_a_pull_requests_own_failure_has_none(history):
    ci = Timeline(history)
    for run, letter in enumerate("...FFF"):
        facts = {"run": f"run{run}", "commit": f"commit-{run}"}
        ci.add({"passed": (OTHER,)}, name=f"shard {run % 2}", **facts)
        report = {"results": (failed(),)} if letter == "F" else {"passed": (TEST,)}
        ci.add(report, name=f"shard {1 - run % 2}", **facts)
        ci.play("F", pr=7, branch="topic")
    grid = grid_of(ci)
    assert drawn(grid) == "...|FFF"
    assert [cell.job.name for cell in grid.rows[0].cells[3:]] == ["shard 0", "shard 1", "shard 0"]
