"""The bot's connection to one repository on GitHub, as PyGithub's objects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from github.AuthenticatedUser import AuthenticatedUser
from github.Repository import Repository

from bot.github.requester import CarefulRequester
from bot.policy.actions import ForgeRefused

PAUSES = (0.5, 2.0)  # seconds before each new try of a request


class GitHubClient:
    """Holds the connection, and closes it at the end of a `with`."""

    def __init__(self, api_url: str, repository: str, token: Callable[[], str | None]) -> None:
        self.requester = CarefulRequester(api_url, token, PAUSES)
        self.name = repository  # OWNER/NAME

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.requester.close()

    @property
    def repository(self) -> Repository:
        """A new, lazy object for the repository, which costs no request.

        None is kept: once an object is loaded it takes the reply's URL, which behind a proxy names another host.
        """
        return Repository(self.requester, url=f"/repos/{self.name}")

    def login(self) -> str | None:
        """Finds out whose token this is. An installation's token may not ask for /user, but GraphQL tells it."""
        with suppress(ForgeRefused):
            return AuthenticatedUser(self.requester, url="/user").login
        with suppress(ForgeRefused):
            # A raw request: `graphql_query` raises an error of PyGithub's own where the token may not ask this either.
            query = {"query": "{ viewer { login } }"}
            _, answer = self.requester.requestJsonAndCheck("POST", self.requester.graphql_url, input=query)
            viewer = (answer.get("data") or {}).get("viewer") or {}
            return viewer.get("login") or None
        return None


@contextmanager
def unless_missing() -> Iterator[None]:
    """Leaves the block quietly if GitHub answers that the thing is not there."""
    try:
        yield
    except ForgeRefused as error:
        if error.status not in (404, 410):
            raise
