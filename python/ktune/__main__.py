"""Runs the ktune command that came with the package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ktune import _native


def main() -> NoReturn:
    # Python ignores these, and a program that it becomes would too.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(_native.__file__).parent / "bin/ktune", ["ktune", *sys.argv[1:]])


if __name__ == "__main__":
    main()
