"""`init --apply`, and what `doctor` says of the CI files as their owners edit them."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from bot.cli import doctor, init
from bot.cli.refusals import find_refusal
from bot.onboarding.doctor import examine
from bot.onboarding.init import Pin, plan_files
from bot.settings.load import Settings
from collectors.errors import UserError
from tests.support.logs import write

PIN = Pin("https://git.example.org/flakewarden", "a" * 40)
SOURCE = ("--source", PIN.source, "--revision", PIN.revision)
JOB = "https://ci.example.org/job/shop"
SETTINGS = "flakewarden.toml"
CYCLE, COMMENT, COMMAND, STRESS, TRIAL = (
    f".github/workflows/flakewarden-{name}.yml" for name in ("cycle", "comment", "command", "stress", "trial")
)
JENKINS_CYCLE, JENKINS_TRIAL = "flakewarden-cycle.Jenkinsfile", "flakewarden-trial.Jenkinsfile"
CI = ".github/workflows/ci.yml"
SAMPLE = "pip install --editable . pytest"
RUN = 'flakewarden run --out "$RUNNER_TEMP/report" --verbose'
STEPS = "    steps:\n"
YOURS = "      # End of your part.\n"
ROCM = '[platforms.rocm]\nrunner = "amd"\n[trials]'


@pytest.fixture(autouse=True)
def in_the_project(monkeypatch, tmp_path):
    monkeypatch.chdir(write(tmp_path, {CI: "name: 'C++ tests'\non: pull_request\n", "pyproject.toml": ""}))


@cache
def written():
    settings = Settings(repository="acme/shop")
    return plan_files(Path(), settings, PIN, [], pages=False) | plan_files(Path(), settings, PIN, [JOB], pages=False)


def filled_in(*paths):
    return write(Path(), {path: written()[path].replace(SAMPLE, "pip install .[test]") for path in (SETTINGS, *paths)})


def edit(path, old, new):
    text = Path(path).read_bytes().decode()
    assert old in text
    Path(path).write_bytes(text.replace(old, new).encode())


def findings():
    return [f"{check.name}: {check.detail}" for check in examine(find_refusal, offline=True) if check.status != "ok"]


def mode():
    (detail,) = [check.detail for check in examine(find_refusal, offline=True) if check.name == "mode"]
    return detail


def run_init(*arguments):
    return CliRunner().invoke(init.app, arguments, catch_exceptions=False).output


def writes(path):
    jobs = yaml.safe_load(Path(path).read_bytes())["jobs"].values()
    return [name for job in jobs for name, level in job.get("permissions", {}).items() if level == "write"]


def test_the_first_hour(tmp_path, commit_all):
    commit_all(tmp_path)
    subprocess.run(["git", "remote", "add", "origin", "git@git.example.org:acme/shop.git"], check=True)
    assert "The bot only watches" in run_init(*SOURCE)
    assert [writes(path) for path in (CYCLE, COMMENT, COMMAND, STRESS, TRIAL)] == [[]] * 5
    stress, trial, untracked = findings()
    assert re.match(r'flakewarden-stress.yml: the set-up marked "Yours" at line \d+ is still the sample', stress)
    assert trial.startswith("flakewarden-trial.yml: the set-up") and "not in git yet" in untracked

    edit(STRESS, "# Yours: set the project up just as its test jobs do.\n", "\n")  # the sample fits
    Path(TRIAL).unlink()
    commit_all(tmp_path)
    done = CliRunner().invoke(doctor.app, ["--offline"])
    assert (done.exit_code, "warning" in done.output, "only watches" in done.output) == (0, False, True)

    assert run_init("--apply").count("Turned --apply on") == 3
    assert [writes(path) for path in (CYCLE, COMMENT, COMMAND, STRESS)] == [
        ["actions", "contents", "issues", "pull-requests"],
        ["contents", "pull-requests"],
        ["actions"],
        [],
    ]
    assert (mode().startswith("the bot applies:"), Path(TRIAL).exists()) == (True, False)
    assert "Turned" not in run_init("--apply")
    assert "the new ones do not" in run_init(*SOURCE, "--force")
    subprocess.run(["git", "branch", "--move", "flakewarden"], check=True)
    assert "git branch --move" in findings()[-1]


@pytest.mark.parametrize("path", [CYCLE, JENKINS_CYCLE])
def test_turning_it_on_keeps_the_owners_edits_line_ends_and_byte_order_mark(path):
    filled_in(path)
    edit(path, " * * * *", " */4 * * *")
    Path(path).write_bytes(b"\xef\xbb\xbf" + Path(path).read_bytes().replace(b"\n", b"\r\n"))
    before = Path(path).read_bytes()
    assert "only watches" in mode()
    run_init("--apply")
    assert Path(path).read_bytes() == re.sub(rb"run (?=--)", b"run --apply ", before).replace(b": read", b": write")
    assert findings() == []


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["preview.yml", "flakewarden-preview.yml"])
def test_a_workflow_of_the_owners_is_never_turned_on(name):
    path = f".github/workflows/{name}"
    preview = written()[CYCLE].replace("workflow_dispatch", "pull_request").replace("history export", "status #")
    write(Path(), {path: preview})
    with pytest.raises(UserError, match="by hand"):
        run_init("--apply")
    filled_in(CYCLE)
    assert f"Left {path} as it is" in run_init("--apply")
    assert (Path(path).read_text(), len(writes(CYCLE))) == (preview, 4)
    assert mode().endswith(f"only watches in {name}")


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (CYCLE, "  workflow_dispatch:", "  pull_request:", "`pull_request` starts it"),
        (COMMAND, "  issue_comment:", "  pull_request_review_comment:", 'set APPLY to "true"'),
        (COMMENT, "persist-credentials: false", "ref: ${{ github.event.workflow_run.head_sha }}", "checks out"),
        (CYCLE, STEPS, STEPS + "      - run: flakewarden run --out preview\n", "in 2 places.*`issues: write`"),
        (CYCLE, RUN, "./cycle.sh", "in 0 places"),
        (CYCLE, RUN, f'echo "flakewarden run is next"; {RUN}', "just once"),
        (CYCLE, RUN, "flakewarden run $FLAGS", "a variable"),
        (CYCLE, RUN, "flakewarden run --aply", "no option --aply"),
        (CYCLE, "      issues: read\n", "", "no longer has `issues: read`"),
        (CYCLE, "issues: read\n", "issues: &level read\n      checks: *level\n", "alias"),
        (JENKINS_CYCLE, "sh '\"", "sh 'flakewarden act'; sh '\"", "in 2 places"),
    ],
)
def test_where_it_is_not_sure_nothing_changes(path, old, new, words):
    filled_in(COMMAND, path)
    edit(path, old, new)
    before = contents()
    for arguments in ((), SOURCE):
        with pytest.raises(UserError, match=words):
            run_init("--apply", *arguments)
    assert contents() == before


def test_a_file_that_its_owner_turned_on_is_left_and_the_rest_follow():
    filled_in(CYCLE, COMMAND)
    edit(CYCLE, RUN, "flakewarden run --out preview; flakewarden run --apply")
    assert "add `contents: write`" in run_init("--apply")
    assert (writes(CYCLE), writes(COMMAND)) == ([], ["actions"])


@pytest.mark.parametrize(
    "script",
    [
        f'|\n          {RUN}\n          echo "watching only; add --apply later"',
        f"|\n          {RUN} 2>&1 | notify --apply # --apply",
        f"|\n          cat <<END\n          It's to get --apply\n          END\n          timeout 9h {RUN}",
        ">-\n          flakewarden run\n          --out 'not --apply'",
    ],
)
def test_only_the_commands_own_apply_counts(script):
    filled_in(CYCLE)
    edit(CYCLE, RUN, script)
    assert (findings(), "only watches" in mode()) == ([], True)
    run_init("--apply")
    assert "flakewarden run --apply" in Path(CYCLE).read_text() and mode().startswith("the bot applies:")


def test_a_jenkins_job_that_the_kept_settings_lack_is_named():
    assert "do not name" not in run_init("--jenkins", JOB)
    assert f"do not name {JOB}2." in run_init("--jenkins", f"{JOB}2")


def test_apply_needs_files_that_it_can_read():
    with pytest.raises(UserError, match="write them first"):
        run_init("--apply")
    filled_in(CYCLE)
    write(Path(), {COMMENT: "on: [\n"})
    with pytest.raises(UserError, match="not valid YAML"):
        run_init("--apply")
    assert writes(CYCLE) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (COMMENT, "act --pr", "act --apply --pr", "applies in flakewarden-comment.yml, and only watches in"),
        (CYCLE, "run --out", "run ${{ vars.FLAGS }} --out", "not known"),
        (CYCLE, RUN, 'bash -c "flakewarden run --apply"', "not known"),
        (CYCLE, RUN, "flakewarden run --aply", "not known"),
        (CYCLE, RUN, "|\n          flakewarden run \\\n            --apply", "applies in flakewarden-cycle.yml"),
        (SETTINGS, "# paused = false", "paused = true", "paused"),
    ],
)
def test_the_mode(path, old, new, words):
    filled_in(CYCLE, COMMENT)
    edit(path, old, new)
    assert words in mode()


@pytest.mark.parametrize(
    ("path", "old", "new", "words"),
    [
        (CYCLE, "    runs-on", "   runs-on", "not valid YAML (line"),
        (CYCLE, "    runs-on", "\truns-on", "not valid YAML (line"),
        (CYCLE, "  cycle:\n", "  cycle:\n    steps: []\n", "`steps` is given twice"),
        (CYCLE, "name: flakewarden cycle", "name: \0", "control character"),
        (CYCLE, "jobs:", "job:", "no workflow"),
        (CYCLE, "'acme/shop'", "'me/shop'", "runs only in me/shop"),
        (CYCLE, "name: flakewarden-history", "name: history", "no history"),
        (CYCLE, "run --out", "run --apply --out", "add `contents: write`, `issues: write`, `pull-requests: write`"),
        (CYCLE, "setup-uv@", "setup-uv@v7 # ", "git ls-remote https://github.com/astral-sh/setup-uv 'v7' 'v7^{}'"),
        (CYCLE, PIN.revision, "main", "names no commit"),
        (CYCLE, "git+https://", "git+ssh://git@", "cannot reach"),
        (COMMENT, '"C\\\\+\\\\+ tests"', "Tests", 'waits for "Tests"'),
        (COMMENT, '      - "C\\\\+\\\\+ tests"\n', "", "waits for none of your workflows"),
        (COMMAND, "cycle.yml/", "gone.yml/", "does not exist"),
        (STRESS, "fetch-depth: 2 #", "fetch-depth: 1 #", "lacks the base"),
        (STRESS, "          fetch-depth: 2\n", "", "the job changes lacks the base"),
        (TRIAL, "          fetch-depth: 0\n", "", "lacks the branches"),
        (STRESS, YOURS, "      - name: Build\n", "nothing under `run` or `uses`"),
        (STRESS, YOURS, "      - make\n", "nothing under `run` or `uses`"),
        (STRESS, YOURS, "        uses: ./build\n", "both `run` and `uses`"),
        (STRESS, "needs: changes", "needs: look", "no such job"),
        (CYCLE, "    runs-on: ubuntu-latest\n", "", "no `runs-on`"),
        (CYCLE, "actions: read", "", "Add `actions: read`"),
        (COMMENT, "issues: read", "issues: none", "Add `issues: read`"),
        (CYCLE, "--verbose", "--aply", "`flakewarden run` has no option --aply"),
        (CYCLE, "--verbose", "--apply=true", "takes no value"),
        (CYCLE, "--verbose", "apply", "takes no `apply`"),
        (CYCLE, "--verbose", "--out", "needs a value"),
        (CYCLE, "flakewarden run", "flakewarden rnu", "no command `rnu`"),
        (COMMENT, "history restore", "history restor", "no command `restor`"),
        (JENKINS_CYCLE, "--verbose", "--aply", "no option --aply"),
        (STRESS, "  pull_request:", "  pull_request_target:", "Use `pull_request`"),
        (STRESS, "name: flakewarden-stress", "name: stress", "lack its results"),
        (TRIAL, "run-name: flakewarden", "run-name: our", "Put back `run-name"),
        (TRIAL, "      shards: {", "      parts: {", "inputs shards"),
        (JENKINS_TRIAL, "pip install .[test]", SAMPLE, "still the sample"),
    ],
)
def test_a_fault_in_one_file(path, old, new, words):
    filled_in(path)
    edit(path, old, new)
    (finding,) = findings()
    assert finding.startswith(Path(path).name) and words in finding


@pytest.mark.parametrize(
    ("paths", "path", "old", "new", "words"),
    [
        ([CYCLE, JENKINS_TRIAL], CYCLE, PIN.revision, "b" * 40, "different revisions"),
        ([CYCLE, COMMAND], CYCLE, "  workflow_dispatch:\n", "", "cannot start"),
        ([COMMENT, STRESS], STRESS, "name: flakewarden stress", "name: Stress", 'now named "Stress"'),
        ([TRIAL], SETTINGS, "[trials]", ROCM, 'Add `"rocm": "amd"`'),
        ([JENKINS_TRIAL], SETTINGS, "[trials]", ROCM, "table `labels`"),
        ([CYCLE], SETTINGS, '# executor = "none"', 'executor = "github"', "there is no .github"),
        ([JENKINS_CYCLE], SETTINGS, "\njenkins = ", "\n# jenkins = ", "nothing to collect"),
        ([], SETTINGS, "acme/shop", "OWNER/NAME", "still the sample"),
    ],
)
def test_names_that_must_agree(paths, path, old, new, words):
    filled_in(*paths)
    edit(path, old, new)
    (finding,) = findings()
    assert words in finding


@pytest.mark.parametrize("entry", ['"name": C++ tests', "name: >\n  C++\n  tests", '\ufeffname : "C++ tests" # all\r'])
def test_a_workflow_is_known_by_its_name_however_that_is_spelt(entry):
    filled_in(COMMENT)
    write(Path(), {CI: f"{entry}\non: pull_request\n"})
    assert findings() == []


def test_a_renamed_cycle_loses_its_history():
    filled_in(CYCLE)
    Path(CYCLE).rename(".github/workflows/bot.yml")
    (finding,) = findings()
    assert finding.endswith(f"Rename it to {CYCLE}")


def test_each_platform_is_looked_for_in_the_tables_that_init_writes():
    settings = Settings(repository="acme/shop", platforms={"it's cpu": {"runner": ["a", "b"]}})
    for jobs, path in (([], TRIAL), ([JOB], JENKINS_TRIAL)):
        write(Path(), {path: plan_files(Path(), settings, PIN, jobs, pages=False)[path].replace(SAMPLE, "pip -V")})
    write(Path(), {SETTINGS: f'[platforms."it\'s cpu"]\nrunner = ["a", "b"]\n{ROCM}'})
    assert [finding.split(" would")[0] for finding in findings()] == [
        "flakewarden-trial.yml: trials of rocm",
        "flakewarden-trial.Jenkinsfile: trials of rocm",
    ]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (CYCLE, "'acme/shop'", "'me/shop' || github.repository == 'Acme/Shop'"),
        (CYCLE, "ubuntu-latest", "ubuntu-latest\t# a tab"),
        (CYCLE, "\non:", '\n"on":'),
        (CYCLE, "    steps:\n", "    steps:\n      - uses: ./.github/actions/proxy\n      # - uses: old/one@v1\n"),
        (CYCLE, f'"git+{PIN.source}@{PIN.revision}"', "${{ vars.SOURCE }}"),
        (COMMENT, '"C\\\\+\\\\+ tests"', '"C*"'),
        (STRESS, "setup-python@", "setup-python@v6 # "),  # this workflow cannot write
        (STRESS, "fetch-depth: 2 #", "fetch-depth: 0 #"),
        (STRESS, YOURS, "      - wait-all:\n      - run: cd flakewarden && pip install flakewarden -q\n"),
        (STRESS, YOURS, "      - run: flakewarden gate pytest --strict; flakewarden stress . -xn5 $MORE\n"),
        (JENKINS_CYCLE, "--verbose", "\\\\\n --verbose"),
        (CYCLE, "--verbose", "--out=$(mktemp -d) &> log"),
        (TRIAL, "ubuntu-latest", "[self-hosted, gpu]"),
    ],
)
def test_an_owners_own_edit_is_no_fault(path, old, new):
    filled_in(path)
    edit(path, old, new)
    assert findings() == []
