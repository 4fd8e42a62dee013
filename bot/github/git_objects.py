"""Reads and writes files, commits and branches through GitHub's git database, with no clone."""

import base64
from collections.abc import Mapping
from urllib.parse import quote

from github.ContentFile import ContentFile
from github.GitCommit import GitCommit
from github.GithubObject import NotSet
from github.GitRef import GitRef
from github.GitTree import GitTree
from github.GitTreeElement import GitTreeElement
from github.InputGitTreeElement import InputGitTreeElement

from bot.github.client import GitHubClient, unless_missing
from bot.policy.actions import ForgeNoAnswer, ForgeRefused
from collectors.errors import UserError

_PLAIN_FILE = "100644"
_EXECUTABLE_FILE = "100755"


def head_of(client: GitHubClient, branch: str) -> str | None:
    """Gives the commit that a branch is at, or None if there is no such branch."""
    with unless_missing():
        return client.repository.get_git_ref(f"heads/{branch}").object.sha
    return None


def read_file(client: GitHubClient, path: str, commit: str) -> bytes | None:
    """Gives a file's content at a commit, or None if no file has that path."""
    path = path.encode(errors="replace").decode()  # a path from a log can hold bytes that are not UTF-8
    found = None
    with unless_missing():
        found = client.repository.get_contents(path, ref=commit)
    if not isinstance(found, ContentFile) or found.type != "file":  # a folder comes as a list
        return None
    content = found.content
    if not content and found.size:  # there is no inline content above 1 MB
        content = client.repository.get_git_blob(found.sha).content
    return base64.b64decode(content or "")


def write_tree(client: GitHubClient, files: Mapping[str, bytes], on_commit: str | None) -> GitTree:
    """Makes a tree with these files, and with all the other files of `on_commit`."""
    base = client.repository.get_git_commit(on_commit).tree if on_commit else None
    modes = _FileModes(client, base.sha if base else None)
    elements = [_tree_element(client, path, modes.of(path), data) for path, data in sorted(files.items())]
    return client.repository.create_git_tree(elements, base_tree=base or NotSet)


def write_commit(client: GitHubClient, message: str, tree: GitTree, parent: str | None) -> str:
    """Makes a commit that is on no branch yet, and gives its hash."""
    # Only the parent's hash is sent, and `get_git_commit` would spend a request on the rest.
    parents = [GitCommit(client.requester, attributes={"sha": parent})] if parent else []
    return client.repository.create_git_commit(message, tree, parents).sha


def move_branch(client: GitHubClient, branch: str, old: str | None, new: str, *, force: bool = False) -> bool:
    """Moves a branch from `old` to `new`, or creates it if `old` is None. Gives False if someone else was first."""
    try:
        if old is None:
            client.repository.create_git_ref(f"refs/heads/{branch}", new)
        else:
            # A ref is read at git/ref and written at git/refs. The lazy object of `get_git_ref` knows only the first.
            ref = GitRef(client.requester, url=f"{client.repository.url}/git/refs/heads/{quote(branch)}")
            ref.edit(new, force=force)
    except (ForgeRefused, ForgeNoAnswer):
        current = head_of(client, branch)
        if current == old:  # nobody has moved it, so the failure has another cause
            raise
        return current == new  # our own move, if only its answer was lost
    return True


def _tree_element(client: GitHubClient, path: str, mode: str, data: bytes) -> InputGitTreeElement:
    try:
        text = data.decode()
    except UnicodeDecodeError:  # a tree can carry only text, so other bytes need a blob first
        blob = client.repository.create_git_blob(base64.b64encode(data).decode(), "base64")
        return InputGitTreeElement(path, mode, "blob", sha=blob.sha)
    return InputGitTreeElement(path, mode, "blob", content=text)


class _FileModes:
    """Looks up the modes of a tree's files, so that an executable test stays one. Each folder is read once."""

    def __init__(self, client: GitHubClient, root_tree: str | None) -> None:
        self._client = client
        self._root_tree = root_tree
        self._folders: dict[str, dict[str, GitTreeElement]] = {}

    def of(self, path: str) -> str:
        if self._root_tree is None:
            return _PLAIN_FILE
        sha = self._root_tree
        for name in path.split("/"):
            element = self._folder(sha).get(name)
            if element is None:  # the file is new
                return _PLAIN_FILE
            sha = element.sha
            mode = element.mode
        if mode not in (_PLAIN_FILE, _EXECUTABLE_FILE):
            raise UserError(f"{path} is not a plain file in the repository: make this change by hand")
        return mode

    def _folder(self, sha: str) -> dict[str, GitTreeElement]:
        if sha not in self._folders:
            elements = []
            with unless_missing():
                elements = self._client.repository.get_git_tree(sha).tree
            self._folders[sha] = {element.path: element for element in elements}
        return self._folders[sha]
