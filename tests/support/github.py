"""A stand-in for GitHub on loopback: real git over HTTP, and a REST API that is held to GitHub's description of it."""

import base64
import json
import re
import subprocess
import traceback
from urllib.parse import parse_qsl, urlsplit

from support.openapi import Operation
from support.project import git
from support.web import Handler, Server

ROUTES = {}


def route(method, template):
    def register(function):
        ROUTES[method, template] = function
        return function

    return register


class GitHub(Server):
    def __init__(self, top):
        super().__init__(Calls)
        self.top, self.api_url = top, f"{self.url}/api/v3"
        self.tokens = {"alice": "a-token-of-alice", "bob": "a-token-of-bob"}
        self.scopes = "gist, repo"
        """The token's OAuth scopes, or None for a fine-grained token."""
        self.may_write_gists = True
        self.fork_delay = 0
        """How many git requests a new fork refuses."""
        self.parents, self.pulls, self.comments, self.gists, self.violations = {}, [], [], [], []
        self._faults = []

    def fail(self, request, status, *, times=1, after=False, headers=()):
        """Answer calls that match with a status. With `after`, they are carried out all the same."""
        self._faults += [(request, status, after, headers)] * times

    def fault_for(self, request):
        found = next((each for each in self._faults if re.search(each[0], request)), None)
        if found:
            self._faults.remove(found)
        return found or (None, 0, True, ())

    def heal(self):
        self._faults.clear()

    def folder(self, name):
        return self.top / f"{name}.git"

    def create(self, owner, name):
        (folder := self.folder(f"{owner}/{name}")).mkdir(parents=True)
        git(folder, "init", "--bare", "--initial-branch=develop")

    def settle(self, repository):
        pass

    def merge(self, repository, number):
        pull = self.pull(repository, number)
        git(self.folder(repository), "update-ref", "refs/heads/develop", pull["head"]["sha"])
        self.pulls[number - 1] |= {"state": "closed", "merged": True, "merge_commit_sha": pull["head"]["sha"]}

    def report(self, link):
        (file,) = next(gist for gist in self.gists if gist["html_url"] == link)["files"].values()
        return file["content"]

    def repository(self, name):
        parent = {"parent": self.repository(self.parents[name])} if name in self.parents else {}
        return {"full_name": name, "clone_url": f"{self.url}/{name}.git", "default_branch": "develop", **parent}

    def pull(self, repository, number):
        pull, target = self.pulls[number - 1], self.folder(repository)
        head = pull["head"]
        if pull["state"] == "open":
            git(target, "fetch", self.folder(head["repo"]["full_name"]), f"+{head['ref']}:refs/pull/{number}/head")
            head["sha"] = git(target, "rev-parse", f"refs/pull/{number}/head")
            pull["base"]["sha"] = git(target, "merge-base", head["sha"], pull["base"]["ref"])
        return pull


class Calls(Handler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := f"{self.command} {address.path}")
        _, status, after, headers = self.server.fault_for(request)
        try:
            if after:
                answer = (self.api if address.path.startswith("/api/v3") else self.smart_http)(address, data)
            self.reply(*((status, b'{"message": "Trouble"}', headers) if status else answer))
        except Exception:
            self.server.violations.append(traceback.format_exc()[:3000])
            self.reply(418, b"")

    do_POST = do_GET

    def identify(self, token):
        self.user = next((user for user, own in self.server.tokens.items() if own == token), None)

    def api(self, address, data):
        self.identify(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if not self.user and ("Authorization" in self.headers or self.command != "GET"):
            return 401, b'{"message": "Bad credentials"}'
        assert self.headers["X-GitHub-Api-Version"] == "2022-11-28"
        assert self.headers["User-Agent"]
        patterns = {key: "/api/v3" + re.sub(r"\{\w+\}", "([^/]+)", key[1]) for key in ROUTES if key[0] == self.command}
        (key,) = (key for key, pattern in patterns.items() if re.fullmatch(pattern, address.path))
        self.body, operation = json.loads(data) if data else None, Operation(*key)
        operation.check_request(self.query, self.body)
        status, value = ROUTES[key](self, *re.fullmatch(patterns[key], address.path).groups())
        headers = {} if self.server.scopes is None else {"X-OAuth-Scopes": self.server.scopes}
        if isinstance(value, list):
            size, page = min(100, int(self.query.get("per_page", 30))), int(self.query.get("page", 1))
            headers |= {"Link": f'<{self.server.url}/next>; rel="next"'} if value[size * page :] else {}
            value = value[size * (page - 1) : size * page]
        return status, json.dumps(operation.reply(status, value)).encode(), headers

    def smart_http(self, address, data):
        self.identify(base64.b64decode(self.headers.get("Authorization", "")[6:]).decode().partition(":")[2])
        name = address.path[1:].partition(".git")[0]
        if "receive-pack" in self.path and self.user != name.partition("/")[0]:
            return 403 if self.user else 401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'}
        if name in self.server.parents and self.server.fork_delay:
            self.server.fork_delay -= 1
            return 404, b""
        env = {
            "GIT_PROJECT_ROOT": self.server.top,
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": self.user or "",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        head, _, body = subprocess.check_output(["git", "http-backend"], input=data, env=env).partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), body, headers

    @route("GET", "/user")
    def whoami(self):
        return 200, {"login": self.user, "collaborators": 0, "two_factor_authentication": True, "ldap_dn": ""}

    @route("GET", "/repos/{owner}/{repo}")
    def repository(self, owner, repo):
        if not self.server.folder(f"{owner}/{repo}").exists():
            return 404, {"message": "Not Found"}
        return 200, self.server.repository(f"{owner}/{repo}")

    @route("POST", "/repos/{owner}/{repo}/forks")
    def fork(self, owner, repo):
        self.server.parents[name := f"{self.user}/{repo}"] = f"{owner}/{repo}"
        git(self.server.top, "clone", "--bare", self.server.folder(f"{owner}/{repo}"), self.server.folder(name))
        return 202, self.server.repository(name)

    @route("POST", "/repos/{owner}/{repo}/pulls")
    def open_pull(self, owner, repo):
        user, _, branch = self.body["head"].rpartition(":")
        fork = {
            key: value for key, value in self.server.repository(f"{user or owner}/{repo}").items() if key != "parent"
        }
        number = len(self.server.pulls) + 1
        self.server.pulls.append(
            {"number": number, "html_url": f"{self.server.url}/{owner}/{repo}/pull/{number}", "state": "open"}
            | {"user": {"login": self.user}, "title": self.body["title"], "body": self.body["body"]}
            | {"head": {"ref": branch, "label": f"{user or owner}:{branch}", "repo": fork}}
            | {"base": {"ref": self.body["base"]}}
        )
        return 201, self.server.pull(f"{owner}/{repo}", number)

    @route("GET", "/repos/{owner}/{repo}/pulls")
    def list_pulls(self, owner, repo):
        pulls = (each for each in self.server.pulls if self.query.get("head") in (None, each["head"]["label"]))
        return 200, [{key: value for key, value in each.items() if key != "merged"} for each in pulls]

    @route("GET", "/repos/{owner}/{repo}/pulls/{pull_number}")
    def get_pull(self, owner, repo, number):
        if int(number) > len(self.server.pulls):
            return 404, {"message": "Not Found"}
        return 200, self.server.pull(f"{owner}/{repo}", int(number))

    @route("GET", "/repos/{owner}/{repo}/pulls/{pull_number}/files")
    def list_files(self, owner, repo, number):
        pull = self.server.pull(name := f"{owner}/{repo}", int(number))
        ends = pull["base"]["sha"], pull["head"]["sha"]
        lines = git(self.server.folder(name), "diff", "--name-status", "--no-renames", *ends).splitlines()
        words = {"A": "added", "M": "modified", "D": "removed"}
        return 200, [{"status": words[line[0]], "filename": line[2:]} for line in lines]

    @route("POST", "/repos/{owner}/{repo}/issues/{issue_number}/comments")
    def comment(self, owner, repo, number):
        assert len(self.body["body"]) <= 65536
        url = f"{self.server.url}/{owner}/{repo}/pull/{number}#issuecomment-{len(self.server.comments)}"
        self.server.comments.append({"body": self.body["body"], "user": {"login": self.user}, "html_url": url})
        return 201, self.server.comments[-1]

    @route("GET", "/repos/{owner}/{repo}/issues/{issue_number}/comments")
    def list_comments(self, owner, repo, number):
        return 200, [each for each in self.server.comments if f"/pull/{number}#" in each["html_url"]]

    @route("POST", "/gists")
    def create_gist(self):
        if not self.server.may_write_gists:
            return 404, {"message": "Not Found"}
        if not self.body["files"]:
            return 422, {"message": "Validation Failed"}
        self.server.gists.append({**self.body, "html_url": f"{self.server.url}/gist/{len(self.server.gists)}"})
        return 201, self.server.gists[-1]

    @route("GET", "/gists")
    def list_gists(self):
        return 200, [{**each, "files": {}} for each in self.server.gists]
