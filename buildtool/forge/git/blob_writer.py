"""Write single files out of a repository, as they are asked for."""

import os
import subprocess
from pathlib import Path

from buildtool.base.errors import ExternalError
from buildtool.base.files import draft_of

_CHUNK = 2**20


class BlobWriter:
    """One git process serves all files, since to start git takes far longer than to write one."""

    def __init__(self, repository: Path) -> None:
        self._repository = repository
        self._readers: dict[int, subprocess.Popen[bytes]] = {}
        """Each process has a git of its own, so that forked ones do not get each other's answers."""

    def write(self, blob_id: str, path: Path, *, executable: bool) -> None:
        git = self._reader()
        assert git.stdin
        assert git.stdout
        git.stdin.write(f"{blob_id}\n".encode())
        git.stdin.flush()
        damaged = ExternalError(f"git cannot read {path.name} from the cache {self._repository}; remove that directory")
        header = git.stdout.readline().split()
        if header[1:2] != [b"blob"]:
            raise damaged
        left, mode = int(header[2]), 0o777 if executable else 0o666
        with draft_of(path) as draft, open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            while left:
                if not (chunk := git.stdout.read(min(left, _CHUNK))):
                    raise damaged
                left -= file.write(chunk)
        git.stdout.readline()

    def close(self) -> None:
        if git := self._readers.pop(os.getpid(), None):
            with git:
                git.kill()  # A forked process may still hold its input open.

    def _reader(self) -> subprocess.Popen[bytes]:
        if os.getpid() not in self._readers:
            env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_DIR": str(self._repository)}
            self._readers[os.getpid()] = subprocess.Popen(
                ["git", "cat-file", "--batch"],
                cwd=self._repository,
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        return self._readers[os.getpid()]
