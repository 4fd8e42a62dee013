"""What a module in `pages/` provides, and how those modules are found."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from bot.report import pages
from bot.report.overview import Overview
from bot.report.side_data import SideData

Values = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Page:
    """A page of the navigation bar."""

    file: str  # its name in the report, and that of its template in `templates/report/`
    title: str
    position: int  # in the navigation bar, from the left
    values: Callable[[Overview, SideData], Values]  # what its template is given, beside `overview`, `notes` and `site`


@cache
def all_pages() -> dict[str, Page]:
    """Return the `PAGE` of each module in `pages/` by its file's name, in the order of the navigation bar."""
    names = [module.name for module in pkgutil.iter_modules(pages.__path__)]
    found: list[Page] = [importlib.import_module(f"{pages.__name__}.{name}").PAGE for name in names]
    return {page.file: page for page in sorted(found, key=lambda page: page.position)}
