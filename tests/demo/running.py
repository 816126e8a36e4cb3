"""Runs the demo as a user does, for the tests of the demo and of the ways to install it."""

import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

PATIENCE = 120  # seconds; only so that a broken demo fails rather than hangs


@dataclass
class Demo:
    process: subprocess.Popen
    output: str = ""

    def read_until(self, pattern):
        while not (found := re.search(pattern, self.output, re.DOTALL)):
            line = self.process.stdout.readline()
            assert line, f"the demo ended before it printed {pattern!r}:\n{self.output}"
            self.output += line
        return found

    def url(self):
        return self.read_until(r"(http://\S+)/docs")[1]

    def first_culprit(self):
        return self.read_until(r"Injecting a fault.*?Alarm \d+ raised.*?([A-Z]{2}-\d{3})")[1]

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        return self.process.wait()

    def has_processes(self):
        """Whether any of its process group still runs. A zombie has ended, and only waits to be reaped."""
        listing = subprocess.check_output(["ps", "-A", "-o", "pgid=", "-o", "stat="], text=True)
        return bool(re.search(rf"^ *{self.process.pid} +[^Z ]", listing, re.MULTILINE))


@contextmanager
def running_demo(command, folder, **environment):
    """`command` runs in a process group of its own, with `folder` as its working and temporary folder."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:

        def kill():
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        watchdog = threading.Timer(PATIENCE, kill)
        watchdog.start()
        try:
            yield Demo(process)
        finally:
            watchdog.cancel()
            kill()
