"""What a command's own words show of whether it runs one test program and nothing else.

A known failure in one step of a script can stop the later steps, or share its exit status with theirs.
"""

import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

MAX_SCRIPT_BYTES = 100_000
MAX_NESTING = 5

# Each runs the rest of its command once, and exits with that command's status.
_LAUNCHERS = frozenset(
    (
        *("uv", "uvx", "poetry", "pdm", "pipenv", "pixi", "conda", "mamba", "micromamba"),
        *("env", "exec", "time", "timeout", "nice", "nohup", "stdbuf", "taskset", "numactl", "xvfb-run"),
    )
)
# Each runs many test programs and accounts for every one. It may well be installed as a script.
_HARNESSES = {"ctest": "ctest", "bazel": "bazel", "bazelisk": "bazel", "mvn": "maven", "mvnw": "maven"}
_SHELLS = frozenset(("sh", "bash", "dash", "zsh", "ksh", "ash"))
_SET_UP = frozenset(("cd", "export", "unset", "set", "source", ".", "ulimit", "umask"))
_KEYWORDS = frozenset(("if", "then", "elif", "else", "!", "exec"))
_HARMLESS = frozenset(("[", "test", "echo", "printf", "cat", "true", "sleep", "kill", "mkdir", "rm"))
_FAIL_FAST = re.compile(r"(?:^--|GTEST_|=--)\w*fail[_-]?fast(?!=0)", re.IGNORECASE)
_SEPARATORS = frozenset((";", "&&", "||", "|", "|&", "&", ";;"))
_PYTHON = re.compile(r"(?:python|pypy|coverage)[\d.]*t?|py\.?test|py")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHEBANG = re.compile(rf"#!.*[/ ](?:{'|'.join(_SHELLS)})\b")


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]  # with a shell line or a script of one command replaced by that command
    is_several_in_a_line: bool = False
    script_of_several: str | None = None

    @property
    def names(self) -> list[str]:
        return [program_name(word) for word in self.words]

    @property
    def harness(self) -> str | None:
        return next((_HARNESSES[name] for name in self.names if name in _HARNESSES), None)

    @property
    def runs_python(self) -> bool:
        return any(_PYTHON.fullmatch(name) or name.endswith(".py") for name in self.names)

    @property
    def python_runner(self) -> str | None:
        """The runner that it names, if that is one which the witness can watch."""
        return next((name for name in self.names if name in ("pytest", "py.test", "unittest")), None)

    def starts_only(self, script: str) -> bool:
        """Whether it just starts this Python script or runner: `uv run pytest` does, and `tox -- pytest` does not."""
        runner = self.python_runner or program_name(script)
        if runner not in self.names:
            return False
        before_runner = self.words[: self.names.index(runner)]
        for word_before, word in pairwise(("", *before_runner)):
            name = program_name(word)
            is_launcher = name in _LAUNCHERS or _PYTHON.fullmatch(name)
            if not is_launcher and _is_a_program(word, word_before):
                return False
        return True

    def runs_as_a_script(self, script: str) -> bool:
        """Whether it names this script, as in `python run.py`, or its package, as in `python -m suite`."""
        name = program_name(script)
        is_module = name == "__main__.py" and Path(script).parent.name in set(self.names) - _LAUNCHERS
        return is_module or (name in self.names and name not in _LAUNCHERS)


def _is_a_program(word: str, word_before: str) -> bool:
    is_a_value = word_before.startswith("-") and "/" not in word  # as in `conda run -n test`
    return not is_a_value and shutil.which(word) is not None


def program_name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def stops_at_a_failure(words: Sequence[str]) -> bool:
    """Whether a command is told to stop at its first failure, as by `--gtest_fail_fast`."""
    return any(map(_FAIL_FAST.search, words))


def runs_several_programs(script: str | None) -> bool:
    """Whether a script that CTest starts can be seen to run more than one program that might fail."""
    commands = _programs_in(_text_of(script) or "") if script else []
    if any(command[0] in ("for", "while", "until") for command in commands):
        return True
    return sum(map(_starts_a_program, commands)) > 1


def _starts_a_program(command: list[str]) -> bool:
    first_word = next((word for word in command if word not in _KEYWORDS), "")
    if first_word in _HARMLESS:
        return False
    return "/" in first_word or "$" in first_word or shutil.which(first_word) is not None


def read_command(words: Sequence[str], depth: int = 0) -> Command:
    """Looks through shells and scripts to the command that they run.

    Any word may be the one that starts a shell, as after `docker run IMAGE`, until a runner takes the rest.
    """
    for position, word in enumerate(words):
        name = program_name(word)
        if name in _HARNESSES or _PYTHON.fullmatch(name):
            break
        if name in _LAUNCHERS or word.startswith("-"):
            continue
        if name in _SHELLS:
            return _read_shell(words, position, depth)
        if name.endswith(".sh") or _SHEBANG.match(_text_of(word) or ""):
            return _read_script(words, position, depth)
    return Command(tuple(words))


def _read_shell(words: Sequence[str], position: int, depth: int) -> Command:
    """Reads `bash -ec 'LINE'` or `bash SCRIPT`, where `position` is that of the shell."""
    operands = [index for index in range(position + 1, len(words)) if not _is_shell_option(words, index)]
    if not operands:
        return Command(tuple(words), is_several_in_a_line=True)  # it reads its commands from standard input
    before_shell = words[:position]
    options = words[position + 1 : operands[0]]
    line_or_script, *arguments = words[operands[0] :]
    is_line = any(re.fullmatch(r"-[a-z]*c[a-z]*", option) for option in options)
    if not is_line:
        return _read_script([*before_shell, line_or_script, *arguments], position, depth)
    programs = _programs_in(line_or_script)
    if len(programs) != 1 or depth >= MAX_NESTING:
        return Command(tuple(words), is_several_in_a_line=True)
    return read_command([*before_shell, *programs[0], *arguments], depth + 1)


def _is_shell_option(words: Sequence[str], index: int) -> bool:
    """Whether a word is one such as `-ec`, or either word of `-o pipefail`."""
    return words[index].startswith(("-", "+")) or re.fullmatch(r"[-+][a-z]*o", words[index - 1]) is not None


def _read_script(words: Sequence[str], position: int, depth: int) -> Command:
    programs = _programs_in(_text_of(words[position]) or "")
    if programs and re.fullmatch(r"exit(?: \d+| \$\?)?", " ".join(programs[-1])):
        programs.pop()
    if len(programs) != 1 or depth >= MAX_NESTING:
        return Command(tuple(words), script_of_several=words[position])
    passed_on = [word for word in programs[0] if word not in ("$@", "$*")]
    return read_command([*words[:position], *passed_on, *words[position + 1 :]], depth + 1)


def _programs_in(shell_text: str) -> list[list[str]]:
    """Gives a script's commands, less the set-up before its first program. There are none if it cannot be read."""
    programs: list[list[str]] = []
    for line in shell_text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|<>")
        lexer.whitespace_split = True
        try:
            commands = _split_at_separators(list(lexer))
        except ValueError:  # a quotation that runs over several lines
            return []
        if not programs:
            commands = [command for command in commands if command[0] not in _SET_UP]
        programs += commands
    return programs


def _split_at_separators(words: list[str]) -> list[list[str]]:
    """Leaves out the assignments that stand before a command."""
    commands: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            commands.append([])
        elif commands[-1] or not _ASSIGNMENT.match(word):
            commands[-1].append(word)
    return [command for command in commands if command]


def _text_of(word: str) -> str | None:
    """The start of the file that a word names, if it names one."""
    try:
        path = Path(shutil.which(word) or word)
        if not path.is_file():
            return None
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(MAX_SCRIPT_BYTES)
    except (OSError, ValueError):  # an argument can be anything
        return None
