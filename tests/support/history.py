"""A seeded history of what a site does with `bt`. It knows `bt` only by its command, and by the files that it leaves.

After each command three invariants hold:

1. Every installed program runs. One that is called intact and current prints what a fresh build would print.
   A rollback or a `--rebuild-dependents` leaves all old or all new.
2. No byte of the user's is gone, and a file that was added to a prefix is still there after a rebuild.
3. What `bt` says of the previous install is true.
"""

import collections
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from support.editions import wait_until_idle
from support.faults import Faults
from support.libraries import LIBRARIES, NEEDS, NOTES, SOMETIMES_INSTALLED, Edition, own_line, write_recipe
from support.sandbox import Sandbox

STEPS = {
    "install": 5,
    "edit_recipe": 7,
    "rebuild": 3,
    "rebuild_outdated": 2,
    "rebuild_dependents": 4,
    "rollback": 4,
    "uninstall": 2,
    "push": 1,
    "restore": 1,
    "clean": 1,
    "add_file": 2,
    "edit_file": 1,
    "edit_module": 1,
    "compare_with_fresh_build": 1,
}
"""The methods of `History`, and how many times each is in a round. A round is taken in a random order."""
KILLED = 0.3
"""The share of commands for which a kill is set. It strikes if the command makes that many changes."""


class Install(NamedTuple):
    """An install as it is found on the disk."""

    build: tuple[int, bytes]
    """Its program's inode and its stamp, which tell two builds of one edition apart."""
    edition: int
    files: dict[str, bytes]
    module_file: str


class History:
    def __init__(self, bt, seed):
        self.bt, self.seed, self.chance = bt, seed, random.Random(seed)
        self.faults = Faults(bt.top)
        bt.env["BT_PARALLEL"] = "1"  # One build at a time, so that the Nth change is the same in every run.
        self.log = []
        self.reached = collections.Counter()
        """How often each kind of event really happened. A step that is drawn may have no effect."""
        self.recipes = dict.fromkeys(NEEDS, Edition())
        self.installs = {}
        self.replaced = {}
        """The install that each build replaced."""
        self.current = set()
        self.outdated = set()
        self.pushed = []
        self.last_static = None
        self.users_lines = []
        self.added = set()
        """The files that the user has added to a prefix, and that no edition installs."""

    def run(self, steps):
        try:
            for name, edition in self.recipes.items():
                write_recipe(self.bt, name, edition)
            self.command("install", "app", "tool")
            waiting = []
            for number in range(1, steps + 1):
                if not waiting:
                    waiting = [step for step, times in STEPS.items() for _ in range(times)]
                    self.chance.shuffle(waiting)
                step = waiting.pop() if self.installs else "install"
                self.log.append(f"{number}. {step}")
                getattr(self, step)()
        except Exception as error:
            error.add_note("\n".join([f"The history of seed {self.seed}, in {self.bt.top}:", *self.log]))
            raise
        return self.reached

    # The steps.

    def install(self):
        missing = [name for name in NEEDS if name not in self.installs]
        self.build(self.chance.choice(missing[-2:] or list(NEEDS)))

    def edit_recipe(self):
        failing = [name for name, edition in self.recipes.items() if edition.fails_in]
        name = self.chance.choice(failing or [*LIBRARIES, *NEEDS])
        edition = self.recipes[name]._replace(number=self.recipes[name].number + 1, fails_in="")
        kind = self.chance.choice(["code", "failure", "soname", "symbol"] if name in LIBRARIES else ["code", "failure"])
        if kind == "soname":
            edition = edition._replace(soname=edition.soname + 1)
        elif kind == "symbol":
            edition = edition._replace(has_extra=not edition.has_extra)
        elif kind == "failure":
            edition = edition._replace(fails_in=self.chance.choice(["build", "install", "check"]))
        self.recipes[name] = edition
        write_recipe(self.bt, name, edition)
        self.log.append(f"   {name} is now {edition}")
        self.reached[f"edit of {kind}"] += 1
        self.check_what_runs()

    def rebuild(self):
        name = self.one_installed(self.outdated)
        done, changed = self.build(name, "--rebuild")
        assert done.returncode != 0 or name in changed, "it succeeded, and rebuilt nothing"
        self.reached["--rebuild"] += name in changed

    def rebuild_outdated(self):
        _, changed = self.build(self.chance.choice(["app", "tool", "right"]), "--rebuild-outdated")
        self.reached["--rebuild-outdated"] += bool(changed)

    def rebuild_dependents(self):
        name = self.one_installed(self.outdated)
        forced = [] if name in self.outdated and self.chance.random() < 0.5 else ["--rebuild"]
        group = {each for each in self.installs if name in with_all_below(each)}
        done, changed = self.build(name, "--rebuild-dependents", *forced)
        assert_all_or_none(done, changed, group)
        self.reached["--rebuild-dependents"] += len(changed) > 1
        self.reached["--rebuild-dependents that fails"] += done.returncode == 1

    def rollback(self):
        name = self.one_installed({name for name, each in self.installs.items() if self.replaced[each.build]})
        foretold = self.bt("rollback", name, "--dry-run", status=None).stdout
        before = self.installs
        done, changed = self.command("rollback", name, kill_within=30)
        assert_all_or_none(done, changed, set(re.findall(r"would roll back (\w+)/", foretold)))
        for each in changed:
            earlier = self.replaced[before[each].build]
            assert earlier, f"{each} was rolled back, and had replaced nothing"
            assert self.installs[each].build == earlier.build, f"{each} is not the install that was replaced"
            assert self.installs[each].module_file == earlier.module_file, f"{each} has another module file"
        self.reached["rollback"] += bool(changed)

    def uninstall(self):
        name = self.one_installed()
        arguments = self.chance.choice(
            [[name], [name, "--dependents"], [name, "--dependents", "--unused"], [name, "--unused"], ["--unused"]]
        )
        foretold = self.bt("uninstall", *arguments, "--dry-run", status=None).stdout
        doomed = set(re.findall(r"would remove (\w+)/", foretold))
        done, changed = self.command("uninstall", *arguments, kill_within=30)
        assert changed <= doomed if done.returncode == -9 else changed == doomed, f"--dry-run named {doomed}"
        for word in ("uninstall", *(f"uninstall {each}" for each in arguments if each != name)):
            self.reached[word] += bool(changed)

    def push(self):
        name = self.one_installed(self.current)
        done, changed = self.command("cache", "push", name, "--binary-cache=../cache")
        assert not changed
        if done.returncode == 0:
            self.pushed.append(name)
            self.reached["push"] += 1

    def restore(self):
        if not self.pushed or self.chance.random() < 0.5:
            self.push()
        name = self.pushed[-1] if self.pushed else self.one_installed()
        if name in self.installs:
            self.command("uninstall", name, "--dependents")
        self.build(name, "--binary-cache=../cache")

    def clean(self):
        done, changed = self.command("clean", kill_within=40)
        assert not changed
        self.reached["clean"] += "removed" in done.stdout

    def add_file(self):
        name = self.one_installed()
        number = len(self.users_lines)
        path = self.chance.choice(
            [f"licence{number}", f"lib/plugin{number}", f"site/etc/{number}", SOMETIMES_INSTALLED]
        )
        self.write_as_user(self.prefix(name) / path)
        if path != SOMETIMES_INSTALLED:
            self.added.add(path)
        self.reached["added file"] += 1
        self.check_what_runs()

    def edit_file(self):
        self.write_as_user(self.prefix(self.one_installed()) / NOTES)
        self.reached["edited file"] += 1
        self.check_what_runs()

    def edit_module(self):
        self.write_as_user(self.module_file(self.one_installed()))
        self.reached["edited module file"] += 1
        self.check_what_runs()

    def compare_with_fresh_build(self):
        """Compare the installs with a build from nothing, which checks this model too.

        Only packages whose dependencies are all current can be compared.
        """
        if names := [name for name in NEEDS if with_all_below(name) <= self.current]:
            fresh = Sandbox(self.bt.top / "fresh")
            for name, edition in self.recipes.items():
                write_recipe(fresh, name, edition)
            fresh("install", *names)
            for name in names:
                assert output_of(self.bt, name) == output_of(fresh, name), f"{name} differs from a fresh build"
            shutil.rmtree(fresh.top)
            self.reached["fresh build"] += 1

    # What the steps share.

    def prefix(self, name):
        return self.bt.software(f"{name}/1.0")

    def module_file(self, name):
        return self.bt.prefix / f"modules/all/{name}/1.0.lua"

    def one_installed(self, preferred=()):
        among = [name for name in self.installs if name in preferred and self.chance.random() < 0.8]
        return self.chance.choice(among or list(self.installs))

    def write_as_user(self, path):
        line = f"-- line {len(self.users_lines)} of the user's\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(line)
        self.users_lines.append(line.encode())
        self.log.append(f"   the user appends {line!r} to {path.relative_to(self.bt.prefix)}")

    def move_away(self, name):
        (self.bt.prefix / "moved").mkdir(exist_ok=True)
        self.prefix(name).rename(self.bt.prefix / f"moved/{name}-{len(self.log)}")
        self.log.append(f"   the user moves software/{name}/1.0 away")

    def build(self, name, *options):
        way = self.chance.choice(["--mount-namespace", "--disable-mount-namespace"])
        if "--binary-cache=../cache" not in options and self.pushed and self.chance.random() < 0.3:
            options = (*options, "--binary-cache=../cache")
        kill_within = 120 if "--rebuild-dependents" in options else 30
        done, changed = self.command("install", name, *options, way, kill_within=kill_within)
        if occupied := re.findall(r"(\w+)/1\.0 holds files that are not an install", done.stderr):
            # An uninstall has left the user's files there. The user takes one of the two ways that bt names.
            if name in occupied and self.chance.random() < 0.5:
                occupied.remove(name)
                options = (*options, "--rebuild")
            for each in occupied:
                self.move_away(each)
            done, changed = self.command("install", name, *options, way, kill_within=kill_within)
        is_refused = "could not load their libraries" in done.stderr
        if done.returncode == 2:
            assert is_refused or "To replace it under them, add --rebuild" in done.stderr, done.stderr
        if done.returncode == 1:
            assert any(each.fails_in for each in self.recipes.values()), "it failed, and every recipe is sound"
        if done.returncode == 0:
            assert name in self.installs, "it succeeded, and installed nothing"
        for each in changed:
            assert each in self.installs, f"an install removed {each}"
            assert self.installs[each].edition == self.recipes[each].number, f"{each} is not of its recipe's edition"
        self.reached["install"] += bool(changed)
        self.reached["restore"] += done.returncode == 0 and "restored" in done.stdout
        self.reached["failed build"] += done.returncode == 1
        self.reached["refused rebuild"] += is_refused
        self.reached[f"kill with {way}"] += done.returncode == -9
        return done, changed

    def command(self, *arguments, kill_within=0):
        """Run `bt` and check the three invariants.

        Returns the process, and the packages that came, went or were replaced.
        """
        before, env = self.installs, {}
        self.log.append(f"   bt {' '.join(arguments)}")
        if kill_within and self.chance.random() < KILLED:
            number = self.chance.randint(1, self.chance.choice([kill_within // 2, kill_within]))
            env = self.faults.at(number, "kill")
            self.log[-1] += f"   (kill at change {number})"
        done = self.bt(*arguments, env=env, status=None)
        said = done.stdout + done.stderr
        self.log.append(f"      status {done.returncode}")
        outcome_at = len(self.log) - 1
        try:
            assert done.returncode in ((-9,) if env and self.faults.struck else (0, 1, 2))
            if done.returncode == -9:
                self.after_kill(arguments[0])
            said += self.check_what_runs()
            changed = {name for name in NEEDS if build_of(before, name) != build_of(self.installs, name)}
            self.log[outcome_at] += f"; changed: {' '.join(sorted(changed)) or 'nothing'}"
            self.check_users_files(before)
            self.check_places_named(said)
            if done.returncode != -9:
                self.check_messages(said, before, changed)
        except AssertionError as error:
            error.add_note(f"bt said:\n{said}")
            raise
        if arguments[0] == "install":
            self.replaced |= {self.installs[name].build: before.get(name) for name in changed & self.installs.keys()}
        return done, changed

    def after_kill(self, command):
        """Wait for the killed command's workers, and perhaps write to a prefix as a user might before `bt` recovers."""
        wait_until_idle(self.bt)
        self.reached[f"killed {command}"] += 1
        there = [name for name in NEEDS if self.prefix(name).is_dir()]
        if there and self.chance.random() < 0.5:
            self.write_as_user(self.prefix(self.chance.choice(there)) / f"after-kill{len(self.users_lines)}")

    def look_at(self, name):
        prefix = self.prefix(name)
        files = {str(path.relative_to(prefix)): path.read_bytes() for path in files_in(prefix)}
        assert {f"bin/{name}", f"include/{name}.h", "share/stamp"} <= files.keys(), f"{name} is not whole"
        assert self.module_file(name).exists(), f"{name} has no module file"
        edition = int(re.search(rb'_EDITION "(\d+)"', files[f"include/{name}.h"])[1])
        build = ((prefix / "bin" / name).stat().st_ino, files["share/stamp"])
        return Install(build, edition, files, self.module_file(name).read_text())

    # The three invariants.

    def check_what_runs(self):
        """Check the first invariant, and return what `bt verify` said of recovering from a kill."""
        verify = self.bt("verify", "--json", status=None)
        verdicts = {name_of(each): each["verdict"] for each in json.loads(verify.stdout)["packages"]}
        listed = self.bt.json("list", "--outdated")
        assert not listed["unknown"]
        self.installs = {name: self.look_at(name) for name in NEEDS if name in verdicts}
        self.outdated = {name_of(each) for each in listed["packages"]}
        self.current = {name for name in self.installs if verdicts[name] == "intact"} - self.outdated
        for name in NEEDS.keys() - self.installs.keys():
            assert not self.module_file(name).exists(), f"{name} is not installed, and has a module file"
            assert not (self.prefix(name) / "bin" / name).exists(), f"{name} is not installed, and has a program"
        outputs = {name: output_of(self.bt, name) for name in self.installs}
        self.last_static = outputs.get("static") or self.last_static
        for name, install in self.installs.items():
            assert f'"EDITION_OF_{name.upper()}", "{install.edition}"' in install.module_file, f"{name} is a mixture"
            is_edited = install.files[NOTES] != b"notes\n" or (
                install.edition % 2 == 0 and install.files[SOMETIMES_INSTALLED] != b"even\n"
            )
            assert verdicts[name].startswith("altered") == is_edited, f"{name} is called {verdicts[name]}"
            if name in self.current:
                assert not self.recipes[name].fails_in, f"{name} is called current, and a fresh build would fail"
                expected = self.output_of_fresh_build(name, outputs)
                assert outputs[name] == expected, f"{name} is called current, prints {outputs[name]}, not {expected}"
        return verify.stderr

    def output_of_fresh_build(self, name, outputs):
        """The lines that a fresh build on the installed dependencies would print.

        If the static library has been removed, its last install counts.
        """
        below = {each: outputs.get(each) for each in NEEDS[name]}
        if "static" in below and "static" not in self.installs:
            below["static"] = self.last_static
        editions = {each: lines[0].split()[1].rstrip(",") for each, lines in below.items()}
        return [
            own_line(name, self.recipes[name].number, editions),
            *(line for each in below.values() for line in each),
        ]

    def check_users_files(self, before):
        trees = [self.bt.prefix / each for each in ("software", "modules", "moved")]
        everything = b"".join(path.read_bytes() for tree in trees for path in files_in(tree))
        lost = [line for line in self.users_lines if line not in everything]
        assert not lost, f"these are gone: {lost}"
        for name in before.keys() & self.installs.keys():
            for path in self.added.intersection(before[name].files):
                assert self.installs[name].files.get(path) == before[name].files[path], f"{path} has left {name}"

    def check_places_named(self, said):
        for place in re.findall(r"(?:kept in|kept as|stay in) (/[^\s,:;]+)", said):
            assert os.path.exists(place), f"{place} is named, and is not there"
        for place, paths in re.findall(r"are kept in (/\S+): (.*?)(?: and \d+ more)?\.?$", said, re.MULTILINE):
            for path in paths.split(", "):
                assert os.path.lexists(Path(place, path)), f"{path} is not in {place}"

    def check_messages(self, said, before, changed):
        after = self.installs
        for line in said.splitlines():
            if "previous install" not in line:
                continue
            name = re.search(r"(\w+)/1\.0", line)[1]
            assert name in before, f"{name} had no previous install: {line}"
            assert after.get(name) == before[name], f"{name} has changed: {line}"
            if "is there, but not as it was installed" in line:
                assert any(each in text for each in self.users_lines for text in after[name].files.values()), line
            else:
                assert "The previous install is untouched." in line, f"untrue, or a sentence new to this test: {line}"
            self.reached["message about the previous install"] += 1
        if "nothing was built" in said:
            assert after == before
        for name in re.findall(r"(\w+)/1\.0 has no earlier install to bring back: it did not replace one", said):
            assert not self.replaced[before[name].build], f"{name} did replace one"
        claimed = set(re.findall(r"^(?:built|restored|removed|rolled back) +(\w+)/1\.0", said, re.MULTILINE))
        assert claimed == changed, f"it names {claimed}, and changed {changed}"
        for name in before.keys() - changed:
            assert after[name] == before[name], f"{name} was not replaced, and its files have changed"


def assert_all_or_none(done, changed, group):
    allowed = {0: [group], -9: [group, set()]}.get(done.returncode, [set()])
    assert changed & group in allowed, f"of {sorted(group)}, it replaced {sorted(changed)}"


def with_all_below(name):
    return {name}.union(*map(with_all_below, NEEDS[name]))


def build_of(installs, name):
    return installs[name].build if name in installs else None


def name_of(row):
    return row["module"].partition("/")[0]


def files_in(tree):
    paths = (Path(folder, name) for folder, _, names in os.walk(tree) for name in names)
    return [path for path in paths if not path.is_symlink()]


def output_of(bt, name):
    """Run a package's program, and return its lines. Every symbol is bound at the start, so a missing one shows."""
    program = bt.software(f"{name}/1.0/bin/{name}")
    done = subprocess.run([program], env={"LD_BIND_NOW": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, f"{name} cannot run: {done.stderr}"
    return done.stdout.splitlines()
