"""Fixtures for the tests of the installed package. scripts/test installs it."""

import sys

import pytest


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    ktune = pytest.importorskip("ktune")
    folder = tmp_path_factory.mktemp("session")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KTUNE_LOCK_DIR", str(folder))
        yield ktune.Session(cache=folder / "cache.db", bundles=[], compile=True, tuning="use")


@pytest.fixture
def python(box):
    """Runs a script in the sandbox, which is outside the source tree, and gives the process."""
    pytest.importorskip("ktune")
    return lambda text, **options: box.run(sys.executable, box.write("app.py", text), **options)
