import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from sandbox import BUILD, Sandbox

NOBODY = 65534


class OrdinarySandbox(Sandbox):
    """Runs its processes as a user who is not root, from a copy of the build that it can read."""

    def __init__(self, path, build):
        super().__init__(path)
        self.build = build
        self.env.pop("TMPDIR", None)
        for folder in (self.path, self.path / "home"):
            os.chown(folder, NOBODY, NOBODY)

    def write(self, name, contents):
        path = super().write(name, contents)
        for made in (path, path.parent):
            os.chown(made, NOBODY, NOBODY)
        return path

    def start(self, program, *arguments, **options):
        copy = self.build / program.relative_to(BUILD)
        return super().start(
            copy, *arguments, user=NOBODY, group=NOBODY, extra_groups=[], **options
        )


@pytest.fixture(scope="session")
def public_build():
    with tempfile.TemporaryDirectory() as folder:
        for part in (BUILD / "bin", *BUILD.glob("lib*/")):
            shutil.copytree(part, Path(folder, part.name), symlinks=True)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield Path(folder)


@pytest.fixture
def user_box(request):
    """A sandbox in which permissions bind, even when the tests run as root."""
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            yield OrdinarySandbox(folder, request.getfixturevalue("public_build"))
        else:
            yield Sandbox(folder)


@pytest.fixture
def mounted(box):
    """Gives the words that run a command with a new tmpfs on a folder, in its own namespace."""

    def prefix(folder, options, then=":"):
        folder.mkdir(exist_ok=True)
        script = f'mount -t tmpfs -o {options} tmpfs "$0" && {then} && exec "$@"'
        words = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, folder)
        if not shutil.which("unshare") or box.run(*words, "true", status=None).returncode != 0:
            pytest.skip("this system does not let a process have mounts of its own")
        return words

    return prefix
