"""What projects call their platforms, and what a name such as `skipIfRocm` or `is_hip` says.

A new platform is a line in `WORDS`. A project adds its own spellings under `[skips.platforms]` in its settings.
"""

import ast
import re
from dataclasses import dataclass
from functools import cache

from bot.settings.load import Settings
from bot.skips.model import Effect
from collectors.errors import UserError

# Accelerators first: a CI platform named "linux-rocm" is ROCm's.
WORDS = {
    "rocm": ("rocm", "hip"),
    "xpu": ("xpu",),
    "mps": ("mps",),
    "cuda": ("cuda",),
    "arm": ("arm", "arm64", "aarch64"),
    "windows": ("windows", "win", "win32", "win64"),
    "macos": ("macos", "mac", "osx", "darwin", "apple"),
    "linux": ("linux",),
}
# The words of a predicate's name that add nothing to its platform.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """is test tests testing with on use using has have device platform build built running run under available
        enabled get backend gpu torch pytorch env os runtime version ver home amd compiled in gpus tensorflow xla""",
    )
)
_NEGATIONS = frozenset(("not", "no", "non", "without", "except"))
_SKIP_VERBS = frozenset(("skip", "skipif", "skipped", "disable", "disabled", "exclude"))
_AMD_ARCHITECTURE = re.compile(r"mi\d{3}\w?|gfx\w*|navi\d*")
_CAPABILITY_WORDS = frozenset(("version", "ver", "arch", "less", "lessthan", "older", "newer", "below", "lt", "no"))
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
_ODD_CAPITALS = {"ROCm": "Rocm", "RoCM": "Rocm", "MacOS": "Macos", "macOS": "Macos", "AArch": "Aarch"}
_PLAIN_SKIP_WORDS = frozenset(("skip", "skipif", "xfail", "if", "on", "for", "multiprocess"))


@cache
def words_of(name: str) -> tuple[str, ...]:
    """Splits a name, in any style of capitals, into its words in lower case."""
    for odd, plain in _ODD_CAPITALS.items():
        name = name.replace(odd, plain)
    return tuple(word.lower() for word in _WORD.findall(name))


def effect_of(name: str) -> Effect | None:
    """Gives the effect of a name that begins like a skip's, and None for any other."""
    words = words_of(name)
    if not words:
        return None
    if words[0] == "xfail" or words[:2] in (("expected", "failure"), ("known", "failing")):
        return Effect.XFAIL
    if words[0] in _SKIP_VERBS:
        return Effect.SKIP
    return None


def is_plain_skip_name(name: str) -> bool:
    """Whether a name says nothing but "skip" and one more word, as `skip_if_rocm` does."""
    return len(set(words_of(name)) - _PLAIN_SKIP_WORDS) == 1


def parse_condition(condition: str) -> ast.expr:
    """Parses a condition from the settings or the command line."""
    try:
        return ast.parse(condition.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{condition!r} is not a Python expression: write one such as TEST_WITH_ROCM") from error


@dataclass(frozen=True)
class PredicateName:
    """What a name such as `TEST_WITH_ROCM` says."""

    platform: str  # where it is true
    is_capability: bool = False  # it is true only on some of that platform's hardware


@dataclass(frozen=True)
class DecoratorName:
    """What a name such as `skipIfRocm` says."""

    platforms: tuple[str, ...]  # empty: it skips everywhere but on some platform
    effect: Effect
    is_capability: bool = False  # it depends on a version or an architecture
    is_shared: bool = False  # it skips somewhere else too


class Vocabulary:
    """The usual spellings of platforms, together with those in a project's settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings.skips
        self.platform_by_word = {word: platform for platform, words in WORDS.items() for word in words}
        self.expressions: dict[str, str] = {}  # the platform of each whole condition in the settings
        self._predicates: dict[str, str] = {}
        self._decorators: dict[str, str] = {}
        self._families: dict[str, str] = {}  # of the platforms that the settings name
        for name, spellings in self.settings.platforms.items():
            platform = self.platform_by_word.get(name.lower(), name)
            self._families[name] = platform
            for word in spellings.words:
                self.platform_by_word[word.lower()] = platform
            for decorator in spellings.decorators:
                self._decorators[decorator.rpartition(".")[2]] = platform
            for predicate in spellings.predicates:
                self.learn(predicate, platform)

    def learn(self, condition: str, platform: str) -> None:
        """Records that a name or an expression is true on a platform."""
        node = parse_condition(condition)
        self._families.setdefault(platform, platform)
        if isinstance(node, ast.Name):
            self._predicates[node.id] = platform
        else:
            self.expressions[ast.unparse(node)] = platform

    def equate(self, ci_platform: str, platform: str) -> None:
        """Records that a platform's skips hold on a CI platform."""
        self._families[ci_platform] = platform

    def family(self, name: str) -> str:
        """Gives the platform of the skips that hold on a CI platform: "rocm" for "linux-rocm6-py3"."""
        if name in self._families:
            return self._families[name]
        mentioned = self.mentioned(name.replace("_", " "))
        for platform in [*self._families.values(), *WORDS]:
            if platform in mentioned:
                return platform
        return name

    def knows(self, platform: str) -> bool:
        return platform in WORDS or platform in self._families.values()

    def is_configured_decorator(self, name: str) -> bool:
        return name in self._decorators

    def mentioned(self, text: str) -> list[str]:
        """Lists the platforms that a sentence, a path or a name speaks of."""
        platforms = []
        for word in words_of(text):
            without_version = word.rstrip("0123456789")
            platform = self.platform_by_word.get(word) or self.platform_by_word.get(without_version)
            if platform and platform not in platforms:
                platforms.append(platform)
        return platforms

    def platform_of_value(self, value: str) -> str | None:
        """Gives the platform of a device or system string, such as "rocm", "cuda:0" or "Darwin"."""
        if value == "nt":  # `os.name`
            return "windows"
        device, _, _ = value.lower().partition(":")
        return self.platform_by_word.get(device)

    def predicate(self, name: str) -> PredicateName | None:
        """Reads the name of a variable or a function. None means that it says nothing of a platform."""
        if name in self._predicates:
            return PredicateName(self._predicates[name])
        words = words_of(name)
        telling = [word for word in words if word not in _FILLER]
        if len(telling) == 1 and telling[0] in self.platform_by_word:
            platform = self.platform_by_word[telling[0]]
            if len(words) == 1 and name.islower() and platform != "rocm":
                # `windows` and `arm` are ordinary words, and `torch.cuda` is a module.
                return None
            return PredicateName(platform)
        if words[:1] != ("is",):
            return None
        if telling[:2] == ["rocm", "arch"] or _AMD_ARCHITECTURE.fullmatch("".join(telling)):
            return PredicateName("rocm", is_capability=True)
        return None

    def decorator(self, name: str) -> DecoratorName | None:
        """Reads the name of a decorator. None means that it is not named as some platform's skip."""
        words = words_of(name)
        effect = effect_of(name)
        if effect is None and words:
            effect = effect_of(words[-1])  # as in `rocm_skip`
        if name in self._decorators:
            return DecoratorName((self._decorators[name],), effect or Effect.SKIP)
        if effect is None:
            return None

        positions = [index for index, word in enumerate(words) if word in self.platform_by_word]
        if not positions:
            return None
        # In `skipCUDAIfRocm`, CUDA is only the kind of device that the skip applies to.
        after_if = [position for position in positions if "if" in words[:position]]
        positions = after_if or positions
        if _is_inverted(words, positions):
            return DecoratorName((), effect)
        platforms = tuple(dict.fromkeys(self.platform_by_word[words[position]] for position in positions))
        return DecoratorName(
            platforms,
            effect,
            is_capability=any(_is_capability_word(word) for word in words),
            is_shared="or" in words or len(platforms) > 1,
        )


def _is_inverted(words: tuple[str, ...], positions: list[int]) -> bool:
    """Whether a name skips everywhere but on the platforms at these positions, as `skipIfNotRocm` does."""
    if "only" in words or "unless" in words[: positions[0]]:
        return True
    for position in positions:
        before = [word for word in words[:position] if word not in _FILLER]
        if before and before[-1] in _NEGATIONS:
            return True
    return False


def _is_capability_word(word: str) -> bool:
    return word in _CAPABILITY_WORDS or word.isdigit() or _AMD_ARCHITECTURE.fullmatch(word) is not None
