"""Seeded damage to good input."""

import ast
import re
import textwrap
from pathlib import Path

TESTS = Path(__file__).parents[1]
NUMBER = re.compile(r"(?<![A-Za-z_])\d+(?:\.\d+)?(?:e[-+]?\d+)?")
ABSURD = (
    *("0", "-1", "00", "0.0", "1e308", "1.7e308", "-1.7e308", "1e999", "5e-324", "1e-999", "nan", "inf", "-inf"),
    *(
        "9999",
        "0001",
        str(2**31),
        str(2**63),
        "9" * 30,
        "9" * 400,
        "9" * 5000,
        "1.2.3",
        "1e",
        ".",
        "",
        "\u0663",
        "\u00b2",
    ),
)
DEBRIS = (*"\0\r\n\t\x0c\x1b\u2028\ufeff\U0001f600 ()[]{}<>'\"\\#:;,=&%/.-_*@?", "::", "\\\n", "&#0;", "<!--", "]]>")


def samples(*folders):
    """The texts of several lines that the tests in those folders hold."""
    files = sorted(file for folder in folders for file in (TESTS / folder).rglob("test_*.py"))
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [textwrap.dedent(text).lstrip("\n") for text in texts if text.count("\n") > 1]


def with_absurd_numbers(text, chance):
    share = chance.choice([0.03, 0.2, 0.6])
    return NUMBER.sub(lambda number: chance.choice(ABSURD) if chance.random() < share else number[0], text)


def damaged(text, chance, others=()):
    for _ in range(chance.randint(1, 4)):
        lines, at = text.splitlines(keepends=True) or [""], chance.randint(0, len(text))
        line = chance.randrange(len(lines))
        match chance.randrange(6):
            case 0:
                text = with_absurd_numbers(text, chance)
            case 1:
                text = text[:at] + chance.choice(DEBRIS) + text[at:]
            case 2:
                text = text[:at] + text[at + chance.choice([1, 3, 10, 100, len(text)]) :]
            case 3:
                text = "".join(lines[:line] + lines[line + 1 :])
            case _:
                moved = chance.choice(chance.choice([text, *others[:: len(others) // 9 + 1]]).splitlines(True) or [""])
                text = "".join([*lines[:line], moved, *lines[line:]])
    return text
