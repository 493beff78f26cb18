"""Makes the faults in faults.txt happen, and logs each place that is reached. See program.cc."""

import os
import signal
import sys

used = set()


def _log(line):
    with open(os.environ["PLANTED_LOG"], "a") as file:
        file.write(f"{line}\n")


def reach(place):
    _log(f"reached {place}")
    with open("faults.txt") as file:
        faults = [line.split() for line in file]
    for kind, word, how_often in (rest for where, *rest in faults if where == place):
        marker = f"{os.environ['PLANTED_LOG']}.once"
        if how_often == "once" and os.path.exists(marker):
            continue
        if how_often == "once":
            open(marker, "w").close()
        _log(f"fired {place}")
        if kind == "raise":
            raise ValueError(word)
        if kind == "exit":
            sys.exit(word)
        if kind == "hang" and "PLANTED_PLAIN" not in os.environ:
            os.kill(os.getpid(), signal.SIGSTOP)
        os.abort()
