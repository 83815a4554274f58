"""Debian's Slurm, with three nodes on loopback, run by whoever runs the tests."""

import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from support.sandbox import PROGRAMS, wait_for

BIN = PROGRAMS.parent / "cluster-bin"
CONFIG = """
ClusterName=bt
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={top}/munge.sock
PluginDir={plugins}
StateSaveLocation={top}/state
SlurmdSpoolDir={top}/%n
SlurmctldPidFile={top}/ctld.pid
SlurmdPidFile={top}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=2
ReturnToService=2
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[1]} CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[2]} CPUs=2
NodeName=n3 NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[3]} CPUs=2
PartitionName=main Nodes=n1,n2 Default=YES State=UP
PartitionName=other Nodes=n3 State=UP
"""


class Cluster:
    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="slurm")  # The paths of its sockets must be short.
        top = Path(self._folder.name)
        handles = [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]
        ports = [handle.getsockname()[1] for handle in handles]
        for handle in handles:
            handle.close()
        plugins = next(PROGRAMS.parent.glob("cluster/usr/lib/*/slurm-wlm"))
        (top / "slurm.conf").write_text(CONFIG.format(top=top, ports=ports, user=getpass.getuser(), plugins=plugins))
        if not self._is_old():
            (top / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        (top / "key").write_bytes(os.urandom(64))
        self.env = {"SLURM_CONF": str(top / "slurm.conf"), "PATH": f"{BIN}:/usr/local/bin:/usr/bin:/bin"}
        self._log, self._daemons = top / "log", []
        files = {"socket": "munge.sock", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        self._start(
            "munged", "--foreground", "--force", *(f"--{option}={top / name}" for option, name in files.items())
        )
        wait_for((top / "munge.sock").exists)
        self._start("slurmctld", "-D")
        for node in ("n1", "n2", "n3"):
            self._start("slurmd", "-D", "-N", node, "-d", BIN / "slurmstepd")
        wait_for(self._is_up)
        return self

    def _is_old(self):
        """Before 23.02, it cannot be told to do without cgroups, and does not ask for them."""
        return subprocess.check_output([BIN / "slurmd", "-V"], text=True).split()[1] < "23"

    def _start(self, program, *arguments):
        with open(self._log, "a") as log:
            self._daemons.append(subprocess.Popen([BIN / program, *arguments], env=self.env, stdout=log, stderr=log))

    def _is_up(self):
        assert all(daemon.poll() is None for daemon in self._daemons), self._log.read_text()
        return self("sinfo", "--noheader", "--Node", "--format=%T", check=False).split() == ["idle"] * 3

    def __call__(self, program, *arguments, check=True):
        return subprocess.run(
            [BIN / program, *arguments], env=self.env, capture_output=True, text=True, check=check
        ).stdout

    def __exit__(self, *_):
        self("scancel", f"--user={getpass.getuser()}", check=False)
        wait_for(lambda: not self("squeue", "--noheader", check=False))
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()
        self._folder.cleanup()


_ROUTER = """#!/bin/bash
wanted=$SLURM_CLUSTERS arguments=()
[ {program} != sbatch ] || wanted=${{wanted:-$SBATCH_CLUSTERS}}
unset SLURM_CLUSTERS SBATCH_CLUSTERS
for each; do
    case $each in --clusters=*) wanted=${{each#*=}} ;; *) arguments+=("$each") ;; esac
done
[ "$wanted" ] || exec {real} "${{arguments[@]}}"
echo {program} "$wanted" >> {folder}/asked
export SLURM_CONF={folder}/${{wanted%%,*}}.conf
[ -e "$SLURM_CONF" ] || {{ echo "error: No cluster '$wanted' known by database." >&2; exit 1; }}
said=$({real} "${{arguments[@]}}") || exit
case {program} in
    sbatch) echo "$said;${{wanted%%,*}}" ;;
    squeue | sinfo) printf 'CLUSTER: %s\\n%s\\n' "$wanted" "$said" ;;
esac
"""


def link_clusters(folder, **clusters):
    """Programs in `folder` that do slurmdbd's part in `--clusters`: they send the real ones to the named controller."""
    folder.mkdir()
    for name, cluster in clusters.items():
        (folder / f"{name}.conf").write_text(Path(cluster.env["SLURM_CONF"]).read_text())
    for program in ("sbatch", "squeue", "scancel", "sinfo"):
        (folder / program).write_text(_ROUTER.format(program=program, real=BIN / program, folder=folder))
        (folder / program).chmod(0o755)
