"""Arrange the mounts of a new mount namespace, so that the file system looks as a policy has it."""

import contextlib
import errno
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from buildtool.process.confinement import linux
from buildtool.process.confinement.policy import Mount, Policy, real
from buildtool.process.confinement.system import closed_to_others, devices, own_files, system_directories

_SCRATCH = (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"))
_ROOT = Path("/")
_KEPT_FLAGS = {
    "nosuid": linux.MS_NOSUID,
    "nodev": linux.MS_NODEV,
    "noexec": linux.MS_NOEXEC,
    "nosymfollow": linux.MS_NOSYMFOLLOW,
}
"""A remount must repeat these. In a user namespace, the kernel refuses one that would drop them."""
_OUT_OF_REACH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ESTALE, errno.ENOTCONN)
"""The errors for a mount that is covered by another, closed to the user, or dead."""
_MOST_LINKS = 40
_real = functools.cache(real)
"""A process arranges its mounts once, and resolves the same few paths many times for that."""


def arrange(policy: Policy) -> None:
    if not policy.confined:
        everywhere = (_ROOT, *_SCRATCH, *policy.readable, *policy.writable)
        mounts = tuple(mount._replace(writable=True) for mount in policy.mounts)
        policy = policy.replace(writable=everywhere, readable=(), hidden=(), mounts=mounts)
    if policy.isolated:
        _arrange_isolated(policy)
    else:
        named = _named(policy)
        # The scratch directories are replaced. What the policy names in them comes back, with all around it.
        tops = {top for mount in named if (top := _top_in_scratch(mount.target))}
        _lay_out(policy, [*(Mount(top, top, policy.lets_write(top)) for top in tops), *named], _ROOT)


def _arrange_isolated(policy: Policy) -> None:
    """Make a new root that holds only what the policy names. The caller is in the new namespace of processes."""
    (root := _real(policy.temporary) / ".root").mkdir()
    linux.mount("tmpfs", root, linux.MS_NOSUID, "tmpfs", "mode=755")
    for name in ("proc", "dev/pts", "dev/shm"):
        (root / name).mkdir(parents=True)
    linux.mount("proc", root / "proc", linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC, "proc")
    linux.mount("devpts", root / "dev/pts", linux.MS_NOSUID, "devpts", "newinstance,ptmxmode=666")
    links = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
    for name, text in links.items():
        (root / "dev" / name).symlink_to(text)
    system = (*system_directories(), *devices())
    policy = policy.replace(readable=(*system, *policy.readable), hidden=(*closed_to_others(), *policy.hidden))
    replaced = []
    for target, text in own_files(with_network=policy.network).items():
        (source := policy.temporary / f".{target.name}").write_text(text, errors="surrogateescape")
        replaced.append(Mount(source, target))
    _lay_out(policy, [*_named(policy), *_resolved(replaced)], root)
    for path in filter(Path.exists, (root / "proc/sys", root / "proc/sysrq-trigger", root / "proc/irq")):
        linux.mount(path, path, linux.MS_BIND | linux.MS_REC)  # Root could write to these without any capability.
        _make_read_only(path, linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC)
    os.chdir(root)
    linux.call("pivot_root", b".", b".")
    linux.call("umount2", b".", linux.MNT_DETACH)
    os.chdir(_ROOT)


def _named(policy: Policy) -> list[Mount]:
    readable = (Mount(path, path) for path in policy.readable)
    writable = (Mount(path, path, writable=True) for path in (*policy.writable, policy.temporary))
    return _resolved([*(each for each in (*readable, *writable) if os.path.exists(each.source)), *policy.mounts])


def _resolved(mounts: Iterable[Mount]) -> list[Mount]:
    return [Mount(_real(source), _real(target), writable) for source, target, writable in mounts]


def _top_in_scratch(path: Path) -> Path | None:
    for scratch in map(_real, _SCRATCH):
        if scratch in path.parents:
            return scratch / path.relative_to(scratch).parts[0]
    return None


def _lay_out(policy: Policy, named: list[Mount], root: Path) -> None:
    """Mount everything below `root`, and then make read-only all that is not to be written."""
    with contextlib.ExitStack() as opened:

        def pinned(mount: Mount) -> Mount:
            """The mount with a source that can still be found once another mount covers it."""
            opened.callback(os.close, descriptor := os.open(mount.source, os.O_PATH))
            return mount._replace(source=Path(f"/proc/self/fd/{descriptor}"))

        # A scratch directory stays the machine's own only where the policy lets the child write to it.
        kept = [each for each in named if each.writable or each.target not in map(_real, _SCRATCH)]
        mounts = _needed([*_scratch(policy), *kept], _hiding(policy, root), sees_all=root == _ROOT)
        links = dict(_links_to(policy))
        sources = {}
        for mount in (each for each in mounts if each.target != _ROOT):
            with _unless_gone(mount):
                sources[mount] = pinned(mount)
        for mount, source in sources.items():
            # A directory that is only shown where it is brings the mounts below it along.
            with _unless_gone(mount):
                _bind(source, root, recursive=mount.source == mount.target != _real(policy.temporary))
    for link, text in links.items():
        if not os.path.lexists(place := _below(root, link)):
            with contextlib.suppress(OSError):  # The link is in a directory that has been hidden or replaced.
                place.parent.mkdir(parents=True, exist_ok=True)
                place.symlink_to(text)
    _protect({_below(root, mount.target): mount.writable for mount in mounts}, root)


def _unless_gone(mount: Mount) -> contextlib.AbstractContextManager[None]:
    """Pass over what is only shown and has just been removed, as another version of the package may be."""
    is_only_shown = mount.source == mount.target and not mount.writable
    return contextlib.suppress(FileNotFoundError) if is_only_shown else contextlib.nullcontext()


def _scratch(policy: Policy) -> Iterator[Mount]:
    for target in dict.fromkeys(map(_real, filter(Path.is_dir, _SCRATCH))):
        (source := policy.temporary / str(target).replace("/", ".")).mkdir()
        if target.is_relative_to("/dev"):
            linux.mount("tmpfs", source, linux.MS_NOSUID | linux.MS_NODEV, "tmpfs")
        yield Mount(source, target, writable=True)


def _hiding(policy: Policy, root: Path) -> Iterator[Mount]:
    """An empty directory for each hidden one, and for each hidden file one that nobody may read."""
    paths = [_real(path) for path in policy.hidden if os.path.exists(path)]
    if paths:
        (top := policy.temporary / ".hidden").mkdir()
    for number, path in enumerate(paths):
        source = top / str(number)
        if path.is_dir():
            source.mkdir()
        else:
            source.touch(mode=0)
        yield Mount(source, path)


def _needed(shown: list[Mount], hiding: Iterable[Mount], *, sees_all: bool) -> list[Mount]:
    """The mounts from the top down, without those that would change nothing."""
    by_target = {mount.target: mount for mount in hiding}
    hidden = set(by_target.values())
    by_target |= {mount.target: mount for mount in shown}
    needed = {_ROOT: Mount(_ROOT, _ROOT)} if sees_all else {}
    for target in sorted(by_target, key=lambda each: len(each.parts)):
        mount = by_target[target]
        above = next((needed[each] for each in target.parents if each in needed), None)
        is_seen = above is not None and above.source == above.target
        is_the_same = above is not None and is_seen and mount.source == target and mount.writable == above.writable
        if not is_the_same and (is_seen or mount not in hidden):
            needed[target] = mount
    return list(needed.values())


def _bind(mount: Mount, root: Path, *, recursive: bool = False) -> None:
    target = _below(root, mount.target)
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        if mount.source.is_dir():
            target.mkdir()
        else:
            target.touch()
    linux.mount(mount.source, target, (linux.MS_BIND | linux.MS_REC) if recursive else linux.MS_BIND)


def _below(root: Path, path: Path) -> Path:
    return root.joinpath(*path.parts[1:])


def _links_to(policy: Policy) -> Iterator[tuple[Path, str]]:
    """Each symbolic link on the way to a path of the policy, with its text."""
    pending = [(path, 0) for path in (*policy.readable, *policy.writable, policy.temporary)]
    pending += [(mount.target, 0) for mount in policy.mounts]
    seen = set()
    while pending:
        path, followed = pending.pop()
        for part in (path, *path.parents):
            if part in seen:
                break
            seen.add(part)
            if os.path.islink(part) and followed < _MOST_LINKS:
                folder, text = _real(part.parent), os.readlink(part)
                yield folder / part.name, text
                pending.append((folder / text, followed + 1))


def _protect(writable: dict[Path, bool], root: Path) -> None:
    """Make each mount below `root` read-only, unless the nearest path above it in `writable` says otherwise."""
    writable = {root: False, root / "proc": True, root / "dev/pts": True} | writable
    for point, options in _mount_points().items():
        nearest = next((each for each in (point, *point.parents) if each in writable), None)
        if nearest and not writable[nearest] and "rw" in options:
            try:
                _make_read_only(point, sum(_KEPT_FLAGS.get(each, 0) for each in options))
            except OSError as error:
                if error.errno not in _OUT_OF_REACH:
                    raise


def _make_read_only(point: Path, flags: int) -> None:
    linux.mount("", point, linux.MS_REMOUNT | linux.MS_BIND | linux.MS_RDONLY | flags)


def _mount_points() -> dict[Path, list[str]]:
    """The options of the latest mount at each point."""
    points = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        escaped, options = line.split(b" ")[4:6]
        point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), escaped)
        points[Path(os.fsdecode(point))] = options.decode().split(",")
    return points
