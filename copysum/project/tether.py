"""Run a command, and kill it with all that it has started once standard input is closed.

Whoever starts this script holds the other end of that pipe. The system closes it however the holder dies, so no stage
outlives a killed study. Stages lose only what they did since their last checkpoint.
"""

import os
import subprocess
import sys
from contextlib import suppress
from threading import Thread

import psutil


def kill_all(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.suspend()  # so that it starts nothing more
        for child in process.children():
            kill_all(child)
        process.kill()


def main() -> int:
    process = psutil.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        kill_all(process)

    Thread(target=watch, daemon=True).start()
    try:
        return process.wait()
    except KeyboardInterrupt:  # DVC itself ignores Ctrl-C while a stage runs
        kill_all(process)
        return 130


if __name__ == "__main__":
    sys.exit(main())
