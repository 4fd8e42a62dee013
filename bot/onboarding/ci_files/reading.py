"""Finds and reads the bot's CI files."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from bot.onboarding.checks import Check, CheckStatus
from bot.onboarding.ci_files.located_yaml import Scalar, Table, parse_yaml, table_at, text_at, texts_in
from bot.settings.load import Settings
from collectors.errors import UserError

WORKFLOW_FOLDER = ".github/workflows"
WORKFLOWS = [f"{WORKFLOW_FOLDER}/flakewarden-{name}.yml" for name in ("cycle", "comment", "command", "stress", "trial")]
JENKINSFILES = ["flakewarden-cycle.Jenkinsfile", "flakewarden-trial.Jenkinsfile"]
_YAML_COMMENT = re.compile(r"(?<![^\s\ufeff])#.*")
_GROOVY_COMMENT = re.compile(r"(?<![^\s\ufeff])(?:(?:#|//).*|/\*(?s:.*?)(?:\*/|\Z))")  # with those of its scripts
_NAME_ENTRY = re.compile(r"""^["']?name["']?[ \t]*:.*(?:\n[ \t].*)*""", re.MULTILINE)


@dataclass(frozen=True)
class WorkflowJob:
    name: str
    table: Table

    @property
    def steps(self) -> list[Table]:
        steps = []
        for step in _tables_in(self.table.get("steps")):
            steps += [step, *_tables_in(step.get("parallel"))]
        return steps

    @property
    def checkouts(self) -> list[Table]:
        """The inputs of each step that checks a repository out."""
        return [table_at(step, "with") for step in self.steps if text_at(step, "uses").startswith("actions/checkout@")]


@dataclass(frozen=True)
class CiFile:
    path: str  # from the project's root
    text: str  # with its own line ends and byte order mark, so that an edit keeps them
    workflow: Table = field(default_factory=dict)  # empty for a Jenkinsfile

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def is_jenkinsfile(self) -> bool:
        return self.path.endswith(".Jenkinsfile")

    @property
    def is_from_init(self) -> bool:
        return self.path in WORKFLOWS or self.path in JENKINSFILES

    @cached_property
    def code(self) -> str:
        """The text with blanks in place of its comments, so that all else stays where it was."""
        comment = _GROOVY_COMMENT if self.is_jenkinsfile else _YAML_COMMENT
        return comment.sub(lambda found: re.sub(r"[^\r\n]", " ", found[0]), self.text)

    @property
    def events(self) -> list[Scalar]:
        return texts_in(self.workflow.get("on"))

    @property
    def jobs(self) -> list[WorkflowJob]:
        jobs = table_at(self.workflow, "jobs")
        return [WorkflowJob(name, table_at(jobs, name)) for name in jobs]

    def job_that_runs(self, command: str) -> WorkflowJob | None:
        for job in self.jobs:
            if any(command in text_at(step, "run") for step in job.steps):
                return job
        return None

    def permissions_of(self, job: WorkflowJob) -> object:
        """Gives a table, `read-all`, `write-all`, or None where the repository's own default holds."""
        return job.table.get("permissions", self.workflow.get("permissions"))

    def warning(self, detail: str) -> Check:
        return Check(self.name, CheckStatus.WARNING, detail)

    def failure(self, detail: str) -> Check:
        return Check(self.name, CheckStatus.FAILED, detail)


def read_ci_files(root: Path, settings: Settings) -> tuple[list[CiFile], list[Check]]:
    """Gives the files that can be read, and a finding for each of the others."""
    workflows = [path for path in workflow_paths(root) if _concerns_the_bot(path, settings)]
    jenkinsfiles = [*root.glob("flakewarden-*.Jenkinsfile"), *root.glob("*/flakewarden-*.Jenkinsfile")]
    files = []
    faults = []
    for path in [*workflows, *sorted(jenkinsfiles)]:
        try:
            files.append(_read(path, root))
        except UnicodeDecodeError:
            faults.append(Check(path.name, CheckStatus.WARNING, "it cannot be checked. Save it as UTF-8"))
        except (UserError, OSError) as error:
            advice = "Mend it, or delete it and have `flakewarden init --source GIT_URL` write it anew"
            faults.append(Check(path.name, CheckStatus.FAILED, f"{error}. {advice}"))
    return files, faults


def workflow_paths(root: Path) -> list[Path]:
    """Lists all the project's workflows, the bot's among them."""
    paths = (root / WORKFLOW_FOLDER).glob("*")
    return sorted(path for path in paths if path.suffix in (".yml", ".yaml") and path.is_file())


def workflow_name(path: Path, root: Path) -> str:
    """Gives the name by which a trigger knows a workflow. A large project has too many to parse each one whole."""
    name = ""
    if entry := _NAME_ENTRY.search(path.read_text(encoding="utf-8-sig", errors="replace")):
        with suppress(UserError):
            name = text_at(table_at(parse_yaml(entry[0])), "name").strip()
    return name or path.relative_to(root).as_posix()  # GitHub calls a workflow with no name by its path


def _tables_in(value: object) -> list[Table]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _concerns_the_bot(path: Path, settings: Settings) -> bool:
    if fnmatchcase(path.name, "flakewarden[-.]*") or path.name == settings.trials.workflow:
        return True
    return b"flakewarden history restore" in path.read_bytes()  # one that was renamed, or one of the owner's


def _read(path: Path, root: Path) -> CiFile:
    name = path.relative_to(root).as_posix()
    text = path.read_bytes().decode()
    if not text.strip():
        raise UserError("it is empty")
    if path.suffix == ".Jenkinsfile":
        return CiFile(name, text)
    try:
        workflow = table_at(parse_yaml(text))
    except UserError as error:
        raise UserError(f"it is not valid YAML ({error})") from error
    if not workflow.get("on") or not table_at(workflow, "jobs"):
        raise UserError("it is no workflow, which needs both `on` and `jobs`")
    return CiFile(name, text, workflow)
