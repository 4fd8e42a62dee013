"""What projects call their platforms, and what a name such as `skipIfRocm` or `is_hip` says."""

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
_GATE_WORDS = frozenset(("version", "ver", "arch", "less", "lessthan", "older", "newer", "below", "lt", "no"))
_WORD = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")


@cache
def words_of(name: str) -> tuple[str, ...]:
    for odd, plain in (("ROCm", "Rocm"), ("RoCM", "Rocm"), ("MacOS", "Macos"), ("macOS", "Macos"), ("AArch", "Aarch")):
        name = name.replace(odd, plain)
    return tuple(word.lower() for word in _WORD.findall(name))


def effect_of(name: str) -> Effect | None:
    """Whether a name begins like a skip's."""
    words = words_of(name)
    if words[:1] == ("xfail",) or words[:2] in (("expected", "failure"), ("known", "failing")):
        return Effect.XFAIL
    return Effect.SKIP if words and words[0] in _SKIP_VERBS else None


def is_plain(name: str) -> bool:
    """A name such as `skip_if_rocm`, which says nothing but "skip" and one more word."""
    return len(set(words_of(name)) - {"skip", "skipif", "xfail", "if", "on", "for", "multiprocess"}) == 1


@dataclass(frozen=True)
class Named:
    """What the name of a decorator says. With no platforms, it skips everywhere but on one."""

    platforms: tuple[str, ...]
    effect: Effect
    gate: bool = False  # on a version or an architecture
    shared: bool = False  # it skips somewhere else too


class Vocabulary:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings.skips
        self.platforms = {word: platform for platform, words in WORDS.items() for word in words}
        self.expressions: dict[str, str] = {}  # whole conditions from the settings
        self._predicates: dict[str, str] = {}
        self._decorators: dict[str, str] = {}
        self._synonyms: dict[str, str] = {}
        for platform, spellings in self.settings.platforms.items():
            platform = self._synonyms[platform] = self.platforms.get(platform.lower(), platform)
            self.platforms |= {word.lower(): platform for word in spellings.words}
            self._decorators |= {name.rpartition(".")[2]: platform for name in spellings.decorators}
            for predicate in spellings.predicates:
                self.learn(predicate, platform)

    def learn(self, condition: str, platform: str) -> None:
        node = parse_condition(condition)
        self._synonyms.setdefault(platform, platform)
        if isinstance(node, ast.Name):
            self._predicates[node.id] = platform
        else:
            self.expressions[ast.unparse(node)] = platform

    def equate(self, name: str, platform: str) -> None:
        self._synonyms[name] = platform

    def family(self, name: str) -> str:
        """The platform of the skips that hold on a CI platform: "rocm" for "linux-rocm6-py3"."""
        if name in self._synonyms:
            return self._synonyms[name]
        named = self.mentioned(name.replace("_", " "))
        return next((platform for platform in [*self._synonyms.values(), *WORDS] if platform in named), name)

    def knows(self, platform: str) -> bool:
        return platform in WORDS or platform in self._synonyms.values()

    def of_word(self, word: str) -> str | None:
        return self.platforms.get(word) or self.platforms.get(word.rstrip("0123456789"))

    def mentioned(self, text: str) -> list[str]:
        """The platforms that a sentence, a path or a name speaks of."""
        return list(dict.fromkeys(filter(None, map(self.of_word, words_of(text)))))

    def of_value(self, value: str) -> str | None:
        """The platform of a device or system string: "rocm", "cuda:0", "Darwin"."""
        return "windows" if value == "nt" else self.platforms.get(value.lower().partition(":")[0])

    def predicate(self, name: str) -> tuple[str, bool] | None:
        """The platform where a name such as `TEST_WITH_ROCM` is true, and whether only on some of its hardware."""
        if name in self._predicates:
            return self._predicates[name], False
        words = words_of(name)
        rest = [word for word in words if word not in _FILLER]
        if len(rest) == 1 and (platform := self.platforms.get(rest[0])):
            # `windows` and `arm` are ordinary words, and `torch.cuda` is a module.
            ordinary = len(words) == 1 and name.islower() and platform != "rocm"
            return None if ordinary else (platform, False)
        if words[:1] == ("is",) and (rest[:2] == ["rocm", "arch"] or _AMD_ARCHITECTURE.fullmatch("".join(rest))):
            return "rocm", True
        return None

    def decorator(self, name: str) -> Named | None:
        effect = effect_of(name) or effect_of("".join(words_of(name)[-1:]))  # `rocm_skip` too
        if name in self._decorators:
            return Named((self._decorators[name],), effect or Effect.SKIP)
        if effect is None:
            return None
        words = words_of(name)
        places = [at for at, word in enumerate(words) if word in self.platforms]
        if not places:
            return None
        # In `skipCUDAIfRocm`, CUDA is only the kind of device that the skip applies to.
        places = [at for at in places if "if" in words[:at]] or places
        if "unless" in words[: places[0]] or "only" in words or any(_is_negated(words, at) for at in places):
            return Named((), effect)
        platforms = tuple(dict.fromkeys(self.platforms[words[at]] for at in places))
        gate = any(word in _GATE_WORDS or word.isdigit() or _AMD_ARCHITECTURE.fullmatch(word) for word in words)
        return Named(platforms, effect, gate, shared="or" in words or len(platforms) > 1)


def _is_negated(words: tuple[str, ...], at: int) -> bool:
    before = [word for word in words[:at] if word not in _FILLER]
    return bool(before) and before[-1] in _NEGATIONS


def parse_condition(condition: str) -> ast.expr:
    try:
        return ast.parse(condition.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{condition!r} is not a Python expression: write one such as TEST_WITH_ROCM") from error
