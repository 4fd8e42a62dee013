"""The manual says what the code does, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
import typer

from bot.cli.app import build_app
from docs.reference import generate

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE_BLOCK = re.compile(r"(?ms)^```.*?^```")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text())


def examples_in(page):
    """The arguments that a page's code blocks give to flakewarden itself."""
    for block in CODE_BLOCK.findall(page.read_text()):
        for line in re.findall(r"(?m)^(?:\$ )?(?:uv run )?flakewarden (?!gate:)([a-z].*)", block):
            unquoted = re.sub(r"([\"']).*?\1", "TEXT", line)
            yield re.split(r" -- | \| | #", unquoted)[0]


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", generate.PAGES)
def test_a_reference_page_equals_the_code(name):
    written = (generate.FOLDER / name).read_text()
    assert written == generate.current_text(name), "run docs/reference/generate.py"


@each_page
def test_links_lead_to_a_file_and_its_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            broken.append(link)
        elif anchor and anchor not in anchors_of(target):
            broken.append(f"{link} (no such heading)")
    assert broken == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:bot|collectors|benchmarks|tests/(?:bot|collectors|support))/[a-z_/.]*)`", prose_of(page))
    assert [path for path in named if not (ROOT / path).exists()] == []


@each_page
def test_the_examples_use_commands_and_options_that_exist(page):
    commands = dict(generate.commands_in(typer.main.get_command(build_app(""))))
    unknown = []
    for example in examples_in(page):
        names = [name for name in commands if f"{example} ".startswith(f"{name} ")]
        if not names:
            unknown.append(example)
            continue
        options = {"--help"}
        for parameter in commands[names[0]].params:
            options.update(parameter.opts, parameter.secondary_opts)
        unknown += [option for option in re.findall(r" (--?[a-z][\w-]*)", example) if option not in options]
    assert unknown == []


@pytest.mark.slow
def test_the_pages_that_code_and_templates_point_to_exist():
    pointed_to = set()
    for folder in ("bot", "collectors", "templates", "deploy"):
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and file.suffix != ".pyc":
                pointed_to.update(re.findall(r"\bdocs/[\w/-]+\.md", file.read_text()))
    assert pointed_to
    assert [path for path in pointed_to if not (ROOT / path).exists()] == []
