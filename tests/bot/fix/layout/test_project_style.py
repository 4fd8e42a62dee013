import math

import pytest

from bot.fix.layout.config_files import ConfigFiles
from bot.fix.layout.formatters import Black, Ruff
from bot.fix.layout.project_style import style_of

BLACK = {"pyproject.toml": "[tool.black]\nline-length = 95\n"}


def style(files, longest=10):
    return style_of(ConfigFiles(lambda name: files[name].encode(), "a/b/t.py"), ["x" * longest + "\n"])


def hook(text):
    return {".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks:\n  - {text}\n"}


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        (BLACK, 95),
        ({"pyproject.toml": "[tool.ruff.lint]\n"}, 88),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 88\nlint.pycodestyle.max-line-length = 99\n"}, 99),
        ({"pyproject.toml": "[tool.pylint.format]\nmax-line-length = '110'\n"}, 110),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 70\n", "a/ruff.toml": "line-length = 101\n"}, 101),
        ({"ruff.toml": "line-length = 70\n", ".ruff.toml": "line-length = 71\n", "a/pyproject.toml": "[x]\n"}, 71),
        ({"a/.ruff.toml": "extend = '../base.toml'\n", "base.toml": "line-length = 72\nextend = 'base.toml'\n"}, 72),
        ({"ruff.toml": "extend = '../outside.toml'\n", "../outside.toml": "line-length = 72\n"}, 88),
        ({"setup.cfg": "[metadata]\n", "tox.ini": "\ufeff[flake8]\r\nmax_line_length: 90  # why\r\n"}, 90),
        ({".flake8": "[flake8]\rmax-line-length = '98'\r"}, 98),
        ({".pylintrc": "[FORMAT]\n"}, 100),
        ({".style.yapf": "[style]\nbased_on_style = google\n"}, 80),
        ({"setup.cfg": "[yapf]\nCOLUMN_LIMIT = 91\n"}, 91),
        (BLACK | {".flake8": "[flake8]\nextend-ignore =\n  E203,\n  E501\n"}, 95),
        (BLACK | {".flake8": "[flake8]\n"}, 79),
        ({".editorconfig": "root = true\n[*]\nmax_line_length = 60\n[*.{py,pyi}]\nmax_line_length = 92\n"}, 92),
        ({".editorconfig": "[a/**.py]\nmax_line_length = 93\n[a/*.py]\nmax_line_length = 60\n"}, 93),
        ({".editorconfig": "[*]\nmax_line_length = 60\n", "a/.editorconfig": "root = true\n"}, 79),
        (hook("id: black-jupyter"), 88),
        (hook("{id: black, args: [-l, 94]}"), 94),
        (hook("{id: flake8, args: [--max-line-length=96]}") | {".flake8": "[flake8]\nmax-line-length = 60\n"}, 96),
        (hook("id: flake8") | {".flake8": "[flake8]\nmax-line-length = 97\n"}, 97),
    ],
)
def test_the_limit_is_the_projects(files, limit):
    assert style(files).limit == limit


@pytest.mark.parametrize(("longest", "limit"), [(79, 79), (81, 88), (88, 88), (101, 120), (121, math.inf)])
@pytest.mark.parametrize(
    "files",
    [
        {},
        {".flake8": "[flake8]\nignore = E5\n"},
        {"pyproject.toml": "[tool", "setup.cfg": "[flake8]\nx\n y", ".pre-commit-config.yaml": "repos: [3, {"},
    ],
)
def test_with_no_length_to_go_by_the_file_keeps_its_habit(files, longest, limit):
    assert style(files, longest).limit == limit


def test_a_length_that_the_file_exceeds_gives_way_to_one_that_it_keeps():
    assert style(BLACK | {".flake8": "[flake8]\n"}, longest=85).limit == 95


def test_a_formatter_gets_the_projects_options_and_no_other_text():
    assert style(hook("{id: black, args: [-S, -l100]}")).formatters[0] == Black(width=100, keeps_quotes=True)
    ruff = "line-length = true\n[format]\nquote-style = 'single'\nindent-style = '--help'\n"
    assert style({"ruff.toml": ruff}).formatters[0] == Ruff(settings=("format.quote-style = 'single'",))
