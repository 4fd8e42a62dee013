"""Finds the calls of flakewarden in a CI file's scripts, each with its own arguments and no other command's."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.onboarding.checks import Check
from bot.onboarding.ci_files.located_yaml import Table, text_at
from bot.onboarding.ci_files.reading import CiFile, WorkflowJob

# Says why flakewarden would refuse these arguments, if it would. Only the command line knows, and it is a layer above.
FindRefusal = Callable[[Sequence[str]], str | None]

BOT_COMMAND = re.compile(r"""\bflakewarden["']?[ \t]+(run|act)(?![\w-])""")
_UNKNOWN = "$UNKNOWN"  # stands for arguments that cannot be read, as a variable's cannot
_WORD = r"""(?:\$\{\{.*?\}\}|\$\([^()]*\)|"(?:\\.|[^"\\])*+"|'[^']*'|\\.|[^\s;&|()<>"'\\])++"""
_TOKEN = re.compile(rf"#[^\n]*|(?:\d|&)?[<>]+&?[ \t]*{_WORD}|(?P<end>[;&|()\n])|(?P<word>{_WORD})", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*["']?(\w+)["']?(.*\n)(?s:.*?)^[ \t]*\1$""", re.MULTILINE)
_JENKINS_SCRIPT = re.compile(
    r"""\b(?:sh|bat|script:)[\s(]*(?P<quote>'{3}|"{3}|'|")(?P<script>(?:\\.|[^\\])*?)(?P=quote)(?P<more>\s*\+)?""",
    re.DOTALL,
)
_GROOVY_ESCAPE = re.compile(r"""\\(["'$\\])""")
_PRINTING = ("echo", "printf")


@dataclass(frozen=True, slots=True)
class Call:
    arguments: list[str]  # all after `flakewarden`, without their quotes
    job: WorkflowJob | None = None  # None in a Jenkinsfile
    step: Table | None = None


def calls_in(file: CiFile) -> Iterator[Call]:
    if file.is_jenkinsfile:
        for found in _JENKINS_SCRIPT.finditer(file.code):
            script = f"{found['script']} {_UNKNOWN}" if found["more"] else found["script"]
            for arguments in _arguments_in(_GROOVY_ESCAPE.sub(r"\1", script)):
                yield Call(arguments)
    for job in file.jobs:
        for step in job.steps:
            for arguments in _arguments_in(text_at(step, "run")):
                yield Call(arguments, job, step)


def check_calls(file: CiFile, find_refusal: FindRefusal) -> Iterator[Check]:
    for call in calls_in(file):
        if refusal := find_refusal(call.arguments):
            yield file.failure(refusal)


def _arguments_in(script: str) -> Iterator[list[str]]:
    for words in _commands_in(script):
        if any(word in _PRINTING for word in words):
            continue
        for index, word in enumerate(words):
            following = words[index + 1 :]
            # After another word it may be a folder or a package, as in `cd flakewarden`. Or else `timeout` starts it.
            is_started = index == 0 or following[:1] in (["run"], ["act"])
            if PurePosixPath(word).name == "flakewarden" and following and is_started:
                yield following
                break
            if quoted := BOT_COMMAND.search(word):  # as in `bash -c "..."`, but it may be a mere message
                yield [quoted[1], _UNKNOWN]


def _commands_in(script: str) -> Iterator[list[str]]:
    """Splits a shell's script into commands, and those into words. Comments and redirections are left out."""
    script = script.replace("\r\n", "\n").replace("\\\n", " ")
    script = _HERE_DOCUMENT.sub(r"\2", script)
    words: list[str] = []
    for token in _TOKEN.finditer(script + "\n"):
        if token["word"]:
            words.append(re.sub("[\"']", "", token["word"]))
        elif token["end"]:
            yield words
            words = []
