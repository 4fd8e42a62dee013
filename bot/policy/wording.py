"""Renders `templates/github/`. Every value is escaped, so that a log's text stays text in a user's template too.

Users override these templates. So every value that is passed to one is public, with all its attributes, and keeps its
name even where the code now uses another word: `watch`, `order`, `sightings`, `standings`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2

from bot.policy import markdown
from bot.support.formatting import counted, percent
from bot.support.templating import environment
from collectors.errors import UserError

MAX_TITLE = 240  # characters

_ESCAPE_BY_SUFFIX: dict[str, Callable[[object], str]] = {
    ".md": markdown.escaped,
    ".txt": markdown.inert,
    ".slack": markdown.for_slack,
}
_FILTERS: dict[str, Callable[..., str]] = {
    "block": markdown.block,
    "brief": markdown.brief,
    "code": markdown.code,
    "exact": markdown.exact,
    "failure": markdown.failure,
    "ids": markdown.ids,
    "issue": markdown.issue,
    "job": markdown.job,
    "link": markdown.link,
    "mention": markdown.mention,
    "percent": percent,
    "plural": counted,
    "prose": markdown.prose,
}


class Wording:
    """The bot's templates, with those in the folder `overrides` in the place of ours."""

    def __init__(self, overrides: Path | None = None) -> None:
        self._environments = {}
        for suffix, escape in _ESCAPE_BY_SUFFIX.items():
            templates = environment(overrides)
            templates.finalize = escape
            templates.filters.update(_FILTERS)
            self._environments[suffix] = templates

    def render(self, name: str, /, **values: Any) -> str:
        templates = self._environments[Path(name).suffix]
        try:
            return templates.get_template(f"github/{name}").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            raise UserError(f"the template github/{name}: {error}. Fix it, or remove it to use ours.") from error

    def title(self, name: str, /, **values: Any) -> str:
        return markdown.one_line(self.render(f"{name}-title.txt", **values), MAX_TITLE)
