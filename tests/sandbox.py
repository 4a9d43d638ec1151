"""A folder with its own home and cache, in which commands are run."""

import json
import os
import pty
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import SkipTest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KTUNE_BUILD", ROOT / "build/release")).resolve()
KTUNE = BUILD / "bin/ktune"
NEVER = {"KTUNE_COMPILE": "never"}


@cache
def is_sanitized():
    """Such a build reserves terabytes of addresses, so it cannot run under a cap on memory."""
    return any(mark in KTUNE.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))


class Sandbox:
    def __init__(self, path):
        self.path = Path(path)
        self.cache = self.path / "cache/cache.db"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("KTUNE_", "XDG_"))}
        self.env = inherited | {
            "HOME": str(self.path / "home"),
            "KTUNE_CACHE": str(self.cache),
            "KTUNE_DEVICE": "host",
            # Tests run side by side, and some hang on purpose while they hold a device.
            "KTUNE_LOCK_DIR": str(self.path / "home"),
        }
        (self.path / "home").mkdir(exist_ok=True)

    def write(self, name, contents):
        """Writes bytes as they are, and text without its indentation and first line break."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str):
            contents = textwrap.dedent(contents).removeprefix("\n").encode()
        path.write_bytes(contents)
        return path

    def start(self, *command, env=None, **options):
        """Starts a process here. In `env`, None unsets a variable."""
        if command[0] == sys.executable and is_sanitized():
            raise SkipTest("the Python package is built without the sanitizer")
        merged = {k: str(v) for k, v in (self.env | (env or {})).items() if v is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.path}
        return subprocess.Popen(
            [str(word) for word in command],
            env=merged,
            text=True,
            errors="replace",
            **(pipes | options),
        )

    def run(self, *command, status=0, timeout=240, **options):
        """Runs a process to its end. It must exit with `status`, unless that is None."""
        with self.start(*command, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def ktune(self, *arguments, **options):
        return self.run(KTUNE, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.ktune(*arguments, "--json", **options).stdout)

    def on_terminal(self, *arguments):
        """All that ktune shows when its standard error is a terminal."""
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen:
            with open(theirs, "wb") as line:
                self.ktune(*arguments, stderr=line, env={"TERM": "xterm"})
            shown = b""
            with suppress(OSError):  # How Linux ends a terminal that has been closed.
                while part := screen.read(4096):
                    shown += part
        return shown.decode()


def records(box, env=None):
    return box.json("show", env=env)["records"]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
