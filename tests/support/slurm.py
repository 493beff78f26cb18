"""A real Slurm cluster on this machine: n1 has no devices, and n2 has two."""

import contextlib
import os
import shutil
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

from support.project import absent, wait_until

_PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo")
_CONFIGURATION = """\
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=10
ReturnToService=2
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Port={ports[1]} Features=plain
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 Port={ports[2]} Features=cards Gres=gpu:toy:2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def _free_ports(count):
    with contextlib.ExitStack() as held:
        servers = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


class Cluster:
    def __init__(self, folder):
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        self.log = folder / "log"

    def ask(self, *argv):
        answer = subprocess.run(
            argv, env=os.environ | self.variables, capture_output=True, text=True
        )
        assert not answer.returncode, answer.stderr + self.log.read_text()[-3000:]
        return answer.stdout.split()

    def jobs(self, field="%i"):
        return self.ask("squeue", "--noheader", f"--format={field}")

    def clear(self):
        if jobs := self.jobs():
            self.ask("scancel", *jobs)
        wait_until(lambda: not self.jobs())


@contextlib.contextmanager
def running_cluster():
    if lacking := [name for name in _PROGRAMS if not shutil.which(name)]:
        absent(f"Slurm is not installed: {', '.join(lacking)} cannot be found")
    if os.geteuid():
        absent("Slurm's daemons need root")
    with contextlib.ExitStack() as stack:
        # Not below pytest's folder: a socket's path must be short, and munged wants it public.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm", dir="/tmp")))
        folder.chmod(0o755)
        cluster = Cluster(folder)
        log = stack.enter_context(cluster.log.open("w"))

        def start(*argv):
            daemon = subprocess.Popen(
                argv, cwd=folder, env=os.environ | cluster.variables, stdout=log, stderr=log
            )
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        _configure(folder)
        cluster.ask("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", f"--socket={folder}/munge.sock", *files)
        wait_until((folder / "munge.sock").exists)
        start("slurmctld", "-D", "-c")
        for node in ("n1", "n2"):
            start("slurmd", "-D", "-N", node)
        wait_until(lambda: cluster.ask("sinfo", "-N", "--noheader", "--format=%t") == ["idle"] * 2)
        stack.callback(cluster.clear)
        yield cluster


def _configure(folder):
    for name in ("state", "spool/n1", "spool/n2"):
        (folder / name).mkdir(parents=True)
    host = socket.gethostname().partition(".")[0]
    text = _CONFIGURATION.format(host=host, ports=_free_ports(3), folder=folder)
    (folder / "slurm.conf").write_text(text)
    for card, minor in enumerate((3, 5)):  # the numbers of /dev/null and /dev/zero
        os.mknod(folder / f"card{card}", stat.S_IFCHR | 0o600, os.makedev(1, minor))
    (folder / "gres.conf").write_text(f"NodeName=n2 Name=gpu Type=toy File={folder}/card[0-1]\n")
