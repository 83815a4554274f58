"""A real Gitea on loopback, with a contributor and a maintainer."""

import socket
import subprocess

import requests

from support.sandbox import PROGRAMS, WITHOUT_ROOT, wait_for

CONFIG = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    def __init__(self, top):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url, self._top = f"http://127.0.0.1:{port}", top
        self.api_url = f"{self.url}/api/v1"
        (top / "app.ini").write_text(CONFIG.format(port=port))
        self._command = [*WITHOUT_ROOT, PROGRAMS.parent / "conda/bin/gitea", "-w", top, "-c", top / "app.ini"]
        self._env = {"PATH": "/usr/bin:/bin", "HOME": str(top)}
        self._run("migrate")
        self.tokens = {user: self._add_user(user) for user in ("alice", "bob")}

    def _run(self, *arguments):
        return subprocess.check_output([*self._command, *arguments], env=self._env, text=True)

    def _add_user(self, name):
        details = [f"--email={name}@localhost", "--random-password", "--must-change-password=false"]
        said = self._run("admin", "user", "create", f"--username={name}", *details, "--access-token")
        return said.partition("successfully created... ")[2].split()[0]

    def __enter__(self):
        with open(self._top / "log", "w") as log:
            self._process = subprocess.Popen([*self._command, "web"], env=self._env, stdout=log, stderr=log)
        wait_for(self._answers)
        return self

    def _answers(self):
        assert self._process.poll() is None, (self._top / "log").read_text()
        try:
            return requests.get(f"{self.api_url}/version").ok
        except requests.ConnectionError:
            return False

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def call(self, user, method, path, **body):
        headers = {"Authorization": f"token {self.tokens[user]}"}
        return requests.request(method, self.api_url + path, headers=headers, json=body or None)

    def create(self, owner, name):
        self.call(owner, "POST", "/user/repos", name=name, default_branch="develop").raise_for_status()

    def settle(self, repository):
        """Wait until Gitea has noticed a repository's first push, which takes it some time."""
        wait_for(lambda: not self.call("bob", "GET", f"/repos/{repository}").json()["empty"])

    def merge(self, repository, number):
        wait_for(lambda: self.call("bob", "POST", f"/repos/{repository}/pulls/{number}/merge", Do="squash").ok)

    def report(self, link):
        return requests.get(link).text
