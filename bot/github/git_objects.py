"""Files, commits and branches, through GitHub's git database."""

import base64
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from bot.github.client import GitHubClient
from bot.policy.actions import ForgeNoAnswer, ForgeRefused
from collectors.errors import UserError


def head_of(client: GitHubClient, branch: str) -> str | None:
    ref = client.find(f"git/ref/heads/{quote(branch)}")
    return str(ref["object"]["sha"]) if ref else None


def read_file(client: GitHubClient, path: str, commit: str) -> bytes | None:
    found = client.find(f"contents/{quote(path, errors='replace')}", ref=commit)
    if not isinstance(found, dict) or found.get("type", "file") != "file":
        return None
    if not found.get("content") and found.get("size"):  # there is no inline content above 1 MB
        found = client.get(f"git/blobs/{found['sha']}")
    return base64.b64decode(found.get("content") or "")


def write_tree(client: GitHubClient, files: Mapping[str, bytes], on_commit: str | None) -> str:
    """A tree with these files, and with all the others of `on_commit`."""
    base = client.get(f"git/commits/{on_commit}")["tree"]["sha"] if on_commit else None
    listings: dict[str, dict[str, Any]] = {}
    entries = [
        {"path": path, "type": "blob", "mode": _mode(client, base, path, listings), **_content(client, data)}
        for path, data in sorted(files.items())
    ]
    body = {"tree": entries, **({"base_tree": base} if base else {})}
    return str(client.send("POST", "git/trees", body, repeatable=True)["sha"])


def write_commit(client: GitHubClient, message: str, tree: str, parent: str | None) -> str:
    body = {"message": message, "tree": tree, "parents": [parent] if parent else []}
    return str(client.send("POST", "git/commits", body, repeatable=True)["sha"])


def move_branch(client: GitHubClient, branch: str, old: str | None, new: str, *, force: bool = False) -> bool:
    """False if someone else moved it first."""
    try:
        if old is None:
            client.send("POST", "git/refs", {"ref": f"refs/heads/{branch}", "sha": new}, repeatable=True)
        else:
            client.send("PATCH", f"git/refs/heads/{quote(branch)}", {"sha": new, "force": force}, repeatable=not force)
    except (ForgeRefused, ForgeNoAnswer):
        now = head_of(client, branch)
        if now == old:
            raise
        return now == new
    return True


def _content(client: GitHubClient, data: bytes) -> dict[str, str]:
    try:
        return {"content": data.decode()}
    except UnicodeDecodeError:
        blob = {"content": base64.b64encode(data).decode(), "encoding": "base64"}
        return {"sha": client.send("POST", "git/blobs", blob, repeatable=True)["sha"]}


def _mode(client: GitHubClient, tree: str | None, path: str, listings: dict[str, dict[str, Any]]) -> str:
    """An executable test stays one."""
    mode = "100644"
    for name in path.split("/"):
        if tree and tree not in listings:
            listings[tree] = {one["path"]: one for one in (client.find(f"git/trees/{tree}") or {}).get("tree", ())}
        if not tree or name not in listings[tree]:
            return "100644"
        mode, tree = listings[tree][name]["mode"], listings[tree][name]["sha"]
    if mode not in ("100644", "100755"):
        raise UserError(f"{path} is not a plain file in the repository: make this change by hand")
    return mode
