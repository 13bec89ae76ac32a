"""A mock of the Hub endpoints that the real client calls to push and to load."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

COMMIT = "a" * 40
URL_TEMPLATE = "/{repo_id}/resolve/{revision}/{filename}"


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.branches = {}  # the files of each (repository, branch) other than main
        self.commit_messages = []
        self.accepted_token = None  # None accepts any reader
        self.accepts_commits = True
        self.token_role = "write"


class Handler(BaseHTTPRequestHandler):
    commit = COMMIT

    def get_files(self, name, revision):
        """Return the files of a branch, given by name or commit hash, or else those of main."""
        for (repository, branch), files in self.server.branches.items():
            if repository == name and revision in (branch, compute_digest(branch.encode())):
                self.commit = compute_digest(branch.encode())
                return files
        return self.server.repositories[name]["files"]

    def do_POST(self):
        body, path = (
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
            urlsplit(self.path).path,
        )
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request['organization']}/{request['name']}"
            private = request.get("private") or request.get("visibility") == "private"
            self.server.repositories.setdefault(name, {"private": private, "files": {}})
            self.send_content({"url": f"{self.server.url}/{name}"})
        elif path == "/api/validate-yaml":
            self.send_content({})
        elif "/preupload/" in path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            self.send_content({"files": [file | mode for file in json.loads(body)["files"]]})
        elif "/branch/" in path:
            name, _, branch = path.removeprefix("/api/models/").partition("/branch/")
            self.server.branches.setdefault((name, branch), dict(self.get_files(name, "main")))
            self.send_content({})
        elif "/commit/" in path and self.server.accepts_commits:
            name, _, revision = path.removeprefix("/api/models/").partition("/commit/")
            files, url = self.get_files(name, revision), f"{self.server.url}/{name}"
            response = {"commitUrl": f"{url}/commit/x", "commitOid": COMMIT}
            if "create_pr" in self.path:
                files = self.server.branches[name, "refs/pr/1"] = dict(files)
                response["pullRequestUrl"] = f"{url}/discussions/1"
            for entry in map(json.loads, body.splitlines()):
                if entry["key"] == "header":
                    self.server.commit_messages.append(entry["value"]["summary"])
                elif entry["key"] == "file":
                    files[entry["value"]["path"]] = base64.b64decode(entry["value"]["content"])
                elif entry["key"] == "deletedFile":
                    del files[entry["value"]["path"]]
            self.send_content(response)
        else:
            self.send_content({"error": "forbidden"}, 403)

    def do_GET(self):
        path = urlsplit(self.path).path
        if path == "/api/whoami-v2":
            token = {"role": self.server.token_role}
            return self.send_content({"name": "me", "auth": {"accessToken": token}})
        name, rest = re.match(r"(?:/api/models|/datasets)?/([^/]+/[^/]+)(.*)", path).groups()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if name not in self.server.repositories or self.server.accepted_token not in (None, token):
            return self.send_content({}, 404, {"X-Error-Code": "RepoNotFound"})
        private = self.server.repositories[name]["private"]
        files = self.get_files(name, f"{rest}//".split("/")[2])
        if rest.startswith("/tree/") and rest.count("/") == 2:
            entries = [
                {"path": n, "size": len(c), "oid": compute_digest(c)} for n, c in files.items()
            ]
            return self.send_content([entry | {"type": "file"} for entry in entries])
        if not rest or rest.startswith("/revision/"):
            siblings = [{"rfilename": file} for file in files]
            return self.send_content(
                {"id": name, "private": private, "sha": self.commit, "siblings": siblings}
            )
        content = files.get(rest.split("/", 3)[-1])
        if content is None:
            return self.send_content({}, 404, {"X-Error-Code": "EntryNotFound"})
        return self.send_content(content, headers={"ETag": f'"{compute_digest(content)}"'})

    do_HEAD = do_GET

    def send_content(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Length": len(body), "X-Repo-Commit": self.commit}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def compute_digest(content):
    return hashlib.sha1(content).hexdigest()
