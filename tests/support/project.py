"""Bob's repository of recipes on a forge, and `bt` as Alice, who contributes to it, and as Bob, who tests."""

import os
import re
import subprocess

import requests

GIT_ENV = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_GLOBAL": os.devnull}
TOP = "easybuild/easyconfigs"


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@localhost", *arguments]
    done = subprocess.run(command, env=GIT_ENV, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout.strip()


class Project:
    def __init__(self, forge, bt):
        self.forge, self._bt = forge, bt
        self.repo = f"recipes-{os.urandom(3).hex()}"
        self.name, self.work = f"bob/{self.repo}", bt.top / "bobs checkout"
        forge.create("bob", self.repo)
        git(bt.top, "init", "--initial-branch=develop", self.work)
        self.push({f"{TOP}/b/base/base-1.0.eb": bt.recipe("base", folder=bt.top).read_text()})
        forge.settle(self.name)
        bt.env |= {"BT_GITHUB_API_URL": forge.api_url, "BT_PR_TARGET_ACCOUNT": "bob", "BT_PR_TARGET_REPO": self.repo}

    def alice(self, *arguments, env=(), **options):
        return self._bt(*arguments, env={"GITHUB_TOKEN": self.forge.tokens["alice"], **dict(env)}, **options)

    def bob(self, *arguments, env=(), **options):
        return self._bt(*arguments, env={"GITHUB_TOKEN": self.forge.tokens["bob"], **dict(env)}, **self.away | options)

    @property
    def away(self):
        """The options that run `bt` in a directory without Alice's files."""
        return {"cwd": self._bt.home}

    def address(self, user):
        return f"{self.forge.url.replace('://', f'://{user}:{self.forge.tokens[user]}@')}/{user}/{self.repo}.git"

    def push(self, files, branch="develop"):
        """Bob commits files on top of the main branch. None removes one."""
        if git(self.work, "branch"):
            git(self.work, "fetch", self.address("bob"), "develop")
            git(self.work, "checkout", "--detach", "FETCH_HEAD")
        for name, text in files.items():
            (path := self.work / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        git(self.work, "add", ".")
        git(self.work, "commit", "-m", "Change")
        git(self.work, "push", self.address("bob"), f"HEAD:refs/heads/{branch}")

    def propose(self, files):
        """Bob opens a pull request by hand."""
        self.push(files, "by-hand")
        return self.api("pulls", "POST", title="By hand", body="", head="by-hand", base="develop")["number"]

    def offer(self, recipe, *others):
        """Move a recipe into a new pull request, with copies of other files. Returns the option that tests it."""
        name = recipe.name.partition("-")[0]
        files = {f"{TOP}/{name[0].lower()}/{name}/{each.name}": each.read_text() for each in (recipe, *others)}
        recipe.unlink()
        return f"--from-pr={self.propose(files)}"

    def api(self, path, method="GET", **body):
        headers = {"Authorization": f"Bearer {self.forge.tokens['bob']}", "X-GitHub-Api-Version": "2022-11-28"}
        address = f"{self.forge.api_url}/repos/{self.name}/{path}"
        (answer := requests.request(method, address, headers=headers, json=body or None)).raise_for_status()
        return answer.json()

    def branches(self, user="alice"):
        return re.findall(r"refs/heads/(.+)", git(self.work, "ls-remote", self.address(user)))

    def files(self, number=1):
        return sorted(each["filename"].removeprefix(f"{TOP}/") for each in self.api(f"pulls/{number}/files"))

    def head(self, number=1):
        return self.api(f"pulls/{number}")["head"]["sha"]

    def comments(self, number=1):
        return [each["body"] for each in self.api(f"issues/{number}/comments")]

    def report(self, comment):
        link, below = re.search(r"See (\S+)( below)? for a full test report", comment).groups()
        return comment.partition("</summary>")[2] if below else self.forge.report(link)
