"""The parts of GitHub's replies that the stand-in fills only because the API's description requires them."""

import zlib

_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors deployments "
    "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags "
    "teams trees"
)
_COUNTS = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"


def stamp(time):
    return time and f"{time:%Y-%m-%dT%H:%M:%SZ}"


def links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def identity(name):
    return {"id": zlib.crc32(name.encode()), "node_id": name}


def user(api, login):
    url = f"{api}/users/{login}"
    about = {"login": login, "url": url, "gravatar_id": "", "site_admin": False, "type": "User"}
    return {**identity(login), **about, **links(url, _USER_LINKS)}


def repository(api, web, full_name):
    url, (owner, name) = f"{api}/repos/{full_name}", full_name.split("/")
    about = {"name": name, "full_name": full_name, "url": url, "html_url": f"{web}/{full_name}", "description": None}
    flags = {"fork": False, "private": False, "owner": user(api, owner)}
    return {**identity(full_name), **about, **flags, **links(url, _REPOSITORY_LINKS)}


def full_repository(api, web, full_name, default_branch):
    return {
        **repository(api, web, full_name),
        **links(f"{web}/{full_name}", "clone git ssh svn"),
        **dict.fromkeys([*_COUNTS.split(), "network_count", "subscribers_count"], 0),
        **dict.fromkeys(["has_projects", "has_wiki", "has_pages", "has_discussions", "archived", "disabled"], False),
        **dict.fromkeys(["homepage", "language", "mirror_url", "license"]),
        **dict.fromkeys(["pushed_at", "created_at", "updated_at"], "2020-01-01T00:00:00Z"),
        "has_issues": True,
        "default_branch": default_branch,
    }


def pull_side(api, full_name, ref, commit):
    repo = {"id": identity(full_name)["id"], "url": f"{api}/repos/{full_name}", "name": full_name.split("/")[1]}
    return {"ref": ref, "sha": commit, "repo": repo}
