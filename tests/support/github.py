"""A stand-in for GitHub's issues, pull requests and git database, on top of the item for Actions.

    with GitHub(folder, {"tests/test_a.py": "..."}) as github:
        flakewarden("act", "--apply", **github.environment)
        github.merge(github.ours("quarantine")[0]["number"])

Its repository is a real, bare one at `folder`, and git itself makes the merges. Unlike the emulator it refuses what
GitHub refuses: a second pull request for a branch, an oversized body, a branch that moves backwards.

Its issues and comments have no `url`. So where PyGithub would spend a request on completing one, it fails instead.
"""

import base64
import hashlib
import re
import subprocess
import zlib
from datetime import UTC, datetime
from pathlib import PurePosixPath
from urllib.parse import unquote

from tests.support.actions import REPO, Actions
from tests.support.actions_shapes import stamp
from tests.support.standin import Reply, route

PERSON = "maintainer"
FOLDER = "40000"  # git's mode for one


def refused(message):
    return Reply({"message": "Validation Failed", "errors": [{"message": message}]}, 422)


class Objects:
    """Git's loose objects, written without a process for each."""

    def __init__(self, folder):
        self.folder, self._known = folder, {}
        for part in ("objects", "refs/heads"):
            (folder / part).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text("[core]\nbare = true\n")

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.folder, capture_output=True, check=True).stdout

    def put(self, kind, content):
        raw = b"%s %d\0%s" % (kind.encode(), len(content), content)
        sha = hashlib.sha1(raw).hexdigest()
        path = self.folder / "objects" / sha[:2] / sha[2:]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(raw, 1))
        self._known[sha] = content
        return sha

    def get(self, sha):
        if sha not in self._known:
            path = self.folder / "objects" / sha[:2] / sha[2:]
            self._known[sha] = zlib.decompress(path.read_bytes()).partition(b"\0")[2]
        return self._known[sha]

    def entries(self, tree):
        """A tree's mode and hash for each name."""
        content = self.get(tree) if tree else b""
        found = {}
        while content:
            head, _, content = content.partition(b"\0")
            mode, name = head.decode().split(" ", 1)
            found[name] = (mode, content[:20].hex())
            content = content[20:]
        return found

    def tree_with(self, tree, path, mode, blob):
        entries = self.entries(tree)
        name, _, rest = path.partition("/")
        _, inner_tree = entries.get(name, (None, None))
        entries[name] = (FOLDER, self.tree_with(inner_tree, rest, mode, blob)) if rest else (mode, blob)

        def git_order(name):
            return f"{name}/" if entries[name][0] == FOLDER else name

        content = b""
        for name in sorted(entries, key=git_order):
            mode, sha = entries[name]
            content += f"{mode} {name}\0".encode() + bytes.fromhex(sha)
        return self.put("tree", content)

    def commit(self, tree, parents, message, time):
        who = f"test <test@example.org> {int(time.timestamp())} +0000"
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents), f"author {who}", f"committer {who}"]
        return self.put("commit", "\n".join([*lines, "", message]).encode())

    def about(self, commit):
        head, _, message = self.get(commit).decode().partition("\n\n")
        fields = [line.split(" ", 1) for line in head.split("\n")]
        parents = [{"sha": value} for name, value in fields if name == "parent"]
        return {"sha": commit, "tree": {"sha": fields[0][1]}, "parents": parents, "message": message}

    def find(self, commit, path):
        """The mode and hash of what has that path, or None."""
        mode = FOLDER
        sha = self.about(commit)["tree"]["sha"]
        for name in path.split("/"):
            entries = self.entries(sha) if mode == FOLDER else {}
            if name not in entries:
                return None
            mode, sha = entries[name]
        return mode, sha

    def descends(self, commit, ancestor):
        parents = self.about(commit)["parents"]
        return commit == ancestor or any(self.descends(parent["sha"], ancestor) for parent in parents)

    def merge_base(self, first, second):
        """The newest commit on the second one's own line that the first comes from."""
        while not self.descends(first, second):
            second = self.about(second)["parents"][0]["sha"]
        return second

    def files(self, tree, folder=""):
        """The hash of each file, by its path."""
        found = {}
        for name, (mode, sha) in self.entries(tree).items():
            found |= self.files(sha, f"{folder}{name}/") if mode == FOLDER else {folder + name: sha}
        return found

    def head(self, branch):
        path = self.folder / "refs/heads" / branch
        return path.read_text().strip() if path.is_file() else None

    def move(self, branch, commit):
        path = self.folder / "refs/heads" / branch
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(commit + "\n")


class GitHub(Actions):
    def __init__(self, folder, files=None, login="warden", **options):
        super().__init__(**options)
        self.folder = folder
        self.objects = Objects(folder)
        self.login = login
        self.quota = None
        self.has_pull_requests = True
        self.clock = lambda: datetime.now(UTC)
        self.threads, self.comments, self.writers = {}, [], {PERSON}
        self.push(files or {"README.md": "A shop\n"})

    # What people do

    def push(self, files, branch="main", mode="100644", message="Change"):
        parent = self.objects.head(branch) or self.objects.head("main")
        tree = parent and self.objects.about(parent)["tree"]["sha"]
        for path, text in files.items():
            blob = self.objects.put("blob", text if isinstance(text, bytes) else text.encode())
            tree = self.objects.tree_with(tree, path, mode, blob)
        commit = self.objects.commit(tree, [parent] if parent else [], message, self.clock())
        self.objects.move(branch, commit)
        return commit

    def read(self, path, branch="main"):
        found = self.objects.find(self.objects.head(branch), path)
        return found and self.objects.get(found[1]).decode()

    def open_issue(self, title, body="", login=PERSON, **more):
        number = len(self.threads) + 1
        self.threads[number] = {
            "number": number, "title": title, "body": body, "user": {"login": login}, "state": "open",
            "created_at": stamp(self.clock()), "html_url": f"{self.origin}/{self.repository}/issues/{number}", **more,
        }  # fmt: skip
        return self.threads[number]

    def open_pull(self, branch, title="A change", body="", login=PERSON, fork=None):
        if not self.objects.head(branch):
            self.push({"change.txt": branch}, branch)
        head = {"ref": branch, "repo": {"full_name": fork or self.repository}}
        return self._shape(self.open_issue(title, body, login, head=head, pull_request={"url": "here"}))

    def comment(self, number, body, login=PERSON):
        made = {"id": len(self.requests) + next(self._ids), "body": body, "user": {"login": login}}
        made["html_url"] = f"{self.origin}/{self.repository}/issues/{number}#issuecomment-{made['id']}"
        self.comments.append(made | {"issue_url": f"{self.url}/issues/{number}", "created_at": stamp(self.clock())})
        return self.comments[-1]

    def close(self, number, reason="completed"):
        self.threads[number].update(state="closed", closed_at=stamp(self.clock()), state_reason=reason)

    def merge(self, number):
        base = self.objects.head("main")
        head = self.objects.head(self.threads[number]["head"]["ref"])
        tree = self.objects.git("merge-tree", "--write-tree", base, head).decode().strip()
        self.objects.move("main", self.objects.commit(tree, [base, head], f"Merge #{number}", self.clock()))
        self.close(number)
        self.threads[number]["merged_at"] = stamp(self.clock())

    # What they see

    def ours(self, kind, state=None):
        """The bot's issues or pull requests of a kind."""
        threads = [thread for thread in self.threads.values() if thread["user"]["login"] == self.login]
        return [
            thread for thread in threads if f'"kind":"{kind}"' in thread["body"] and state in (None, thread["state"])
        ]

    def said(self, number):
        """The texts of the bot's comments on an issue or a pull request."""
        own = [comment for comment in self.comments if comment["user"]["login"] == self.login]
        return [comment["body"] for comment in own if comment["issue_url"].endswith(f"/{number}")]

    def writes(self):
        return [request for request in self.requests if request.method != "GET" and request.path != "/graphql"]

    # Routes

    def answer(self, request):
        if not self.has_pull_requests and re.search(REPO + "/pulls", request.path):
            return self.not_found(request)
        return super().answer(request)

    @route("GET", REPO)
    def get_repository(self, request):
        return super().get_repository(request) | {"has_pull_requests": self.has_pull_requests}

    @route("GET", "/user")
    def get_user(self, request):
        bot = self.login.endswith("[bot]")
        return Reply({"message": "Resource not accessible by integration"}, 403) if bot else {"login": self.login}

    @route("POST", "/graphql")
    def get_viewer(self, request):
        assert request.json == {"query": "{ viewer { login } }"}
        return {"data": {"viewer": {"login": self.login}}}

    @route("GET", REPO + "/collaborators/([^/]+)/permission")
    def get_permission(self, request, login):
        return {"permission": "write" if login in self.writers else "read"}

    @route("GET", REPO + "/(issues|pulls)")
    def list_threads(self, request, kind):
        query = request.query
        owner = self.repository.split("/")[0]

        def fits(thread):
            if kind == "pulls" and "head" not in thread:
                return False
            if query.get("state", "open") not in ("all", thread["state"]):
                return False
            if query.get("creator") not in (None, thread["user"]["login"]):
                return False
            return query.get("head") in (None, f"{owner}:{thread.get('head', {}).get('ref')}")

        return self.page(request, None, list(filter(fits, reversed(self.threads.values()))), self._shape)

    @route("GET", REPO + r"/(issues|pulls)/(\d+)")
    def get_thread(self, request, kind, number):
        found = self.threads.get(int(number))
        return self._shape(found) if found and (kind == "issues" or "head" in found) else None

    @route("POST", REPO + "/issues")
    def post_issue(self, request):
        new = request.json
        return _too_long(new) or Reply(
            self._shape(self.open_issue(new["title"], new["body"], self.login, labels=new["labels"])), 201
        )

    @route("POST", REPO + "/pulls")
    def post_pull(self, request):
        new = request.json
        open_threads = [thread for thread in self.threads.values() if thread["state"] == "open"]
        if any(thread.get("head", {}).get("ref") == new["head"] for thread in open_threads):
            return refused(f"A pull request already exists for {new['head']}.")
        if not self.objects.head(new["head"]):
            return refused("head is invalid")
        return _too_long(new) or Reply(self.open_pull(new["head"], new["title"], new["body"], self.login), 201)

    @route("PATCH", REPO + r"/(?:issues|pulls)/(\d+)")
    def patch_thread(self, request, number):
        if problem := _too_long(request.json):
            return problem
        if request.json.get("state") == "closed":
            self.close(int(number))
        self.threads[int(number)].update(request.json)
        return self._shape(self.threads[int(number)])

    @route("GET", REPO + r"/issues(?:/(\d+))?/comments")
    def list_comments(self, request, number):
        comments = [comment for comment in self.comments if comment["created_at"] >= request.query.get("since", "")]
        if number:
            comments = [comment for comment in comments if comment["issue_url"].endswith(f"/{number}")]
        return self.page(request, None, comments, lambda comment: {"html_url": None} | comment)

    @route("POST", REPO + r"/issues/(\d+)/comments")
    def post_comment(self, request, number):
        return _too_long(request.json) or Reply(self.comment(int(number), request.json["body"], self.login), 201)

    @route("PATCH", REPO + r"/issues/comments/(\d+)")
    def patch_comment(self, request, comment_id):
        if problem := _too_long(request.json):
            return problem
        comment = next(comment for comment in self.comments if comment["id"] == int(comment_id))
        comment.update(request.json)
        return comment

    @route("GET", REPO + "/contents/(.+)")
    def get_contents(self, request, path):
        try:
            ref = request.query["ref"]
            found = self.objects.find(self.objects.head(ref) or ref, unquote(path))
        except FileNotFoundError:  # no such commit
            found = None
        if not found:
            return None
        mode, sha = found
        if mode == FOLDER:
            return []
        if request.headers.get("Accept") == "application/vnd.github.raw+json":
            return Reply(self.objects.get(sha))
        file = self.get_blob(request, sha) | {"type": "file"}
        if file["size"] > 2**20:
            file |= {"content": "", "encoding": "none"}
        return file

    @route("GET", REPO + r"/compare/(.+)\.\.\.(\w+)")
    def compare(self, request, branch, head):
        objects = self.objects
        try:
            base = objects.merge_base(objects.head(unquote(branch)), head)
        except FileNotFoundError:  # no such commit
            return None
        old, new = (objects.files(objects.about(commit)["tree"]["sha"]) for commit in (base, head))
        files = [{"filename": path} for path in sorted(old | new) if old.get(path) != new.get(path)]
        return {"merge_base_commit": {"sha": base}, "files": files}

    @route("GET", REPO + r"/git/blobs/(\w+)")
    def get_blob(self, request, sha):
        data = self.objects.get(sha)
        return {"sha": sha, "size": len(data), "content": base64.encodebytes(data).decode(), "encoding": "base64"}

    @route("GET", REPO + r"/git/trees/(\w+)")
    def get_tree(self, request, tree):
        entries = self.objects.entries(tree).items()
        return {"tree": [{"path": name, "mode": mode.zfill(6), "sha": sha} for name, (mode, sha) in entries]}

    @route("GET", REPO + r"/git/commits/(\w+)")
    def get_commit(self, request, sha):
        return self.objects.about(sha)

    @route("GET", REPO + "/git/ref/heads/(.+)")
    def get_ref(self, request, branch):
        sha = self.objects.head(branch)
        return {"ref": f"refs/heads/{branch}", "object": {"sha": sha}} if sha else None

    @route("POST", REPO + "/git/blobs")
    def post_blob(self, request):
        return Reply({"sha": self.objects.put("blob", base64.b64decode(request.json["content"]))}, 201)

    @route("POST", REPO + "/git/trees")
    def post_tree(self, request):
        tree = request.json.get("base_tree")
        for element in request.json["tree"]:
            blob = element.get("sha") or self.objects.put("blob", element["content"].encode())
            tree = self.objects.tree_with(tree, element["path"], element["mode"], blob)
        return Reply({"sha": tree}, 201)

    @route("POST", REPO + "/git/commits")
    def post_commit(self, request):
        new = request.json
        return Reply({"sha": self.objects.commit(new["tree"], new["parents"], new["message"], self.clock())}, 201)

    @route("POST", REPO + "/git/refs")
    def post_ref(self, request):
        branch = request.json["ref"].removeprefix("refs/heads/")
        if self.objects.head(branch):
            return Reply({"message": "Reference already exists"}, 422)
        if any(self.objects.head(str(folder)) for folder in PurePosixPath(branch).parents):
            return Reply({"message": "Reference update failed"}, 422)  # git keeps no `a/b` beside `a`
        self.objects.move(branch, request.json["sha"])
        return Reply(self.get_ref(request, branch), 201)

    @route("PATCH", REPO + "/git/refs/heads/(.+)")
    def patch_ref(self, request, branch):
        if not request.json.get("force") and not self.objects.descends(request.json["sha"], self.objects.head(branch)):
            return Reply({"message": "Update is not a fast forward"}, 422)
        self.objects.move(branch, request.json["sha"])
        return self.get_ref(request, branch)

    def _shape(self, thread):
        """Adds the fields that GitHub always sends, which a thread from an older release's files lacks too."""
        thread.setdefault("closed_at", None)
        thread.setdefault("locked", False)
        if "head" in thread:
            thread.setdefault("merged_at", None)
            thread.setdefault("base", {"ref": "main"})
            thread.setdefault("updated_at", thread["created_at"])
            head = self.objects.head(thread["head"]["ref"]) or thread["head"]["sha"]
            if head != thread["head"].get("sha", head):
                thread["updated_at"] = stamp(self.clock())
            thread["head"]["sha"] = head
        return thread


def _too_long(fields):
    return refused("is too long") if len(fields.get("body", "")) > 65536 or len(fields.get("title", "")) > 256 else None
