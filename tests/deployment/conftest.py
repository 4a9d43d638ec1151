import shutil
from types import SimpleNamespace

import pytest
from shipping import write_project

from sandbox import Sandbox


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """The project's bundles for host:x86-64, and a real record as text. Its files are gone."""
    box = Sandbox(tmp_path_factory.mktemp("shipped"))
    project = write_project(box)
    box.ktune("build", project, "--target", "host:x86-64")
    box.ktune("cache", "export", "full.ktune")
    box.ktune("cache", "export", "bare.ktune", "--no-sources")
    tuning = {"KTUNE_CACHE": box.path / "tuning/cache.db"}
    box.ktune("tune", project, "--kernel", "ramp", env=tuning)
    box.ktune("cache", "export", "records.json", env=tuning)
    box.ktune("cache", "export", "tuned.ktune", env=tuning)
    shutil.rmtree(project)
    return SimpleNamespace(
        full=box.path / "full.ktune",
        bare=box.path / "bare.ktune",
        tuned=box.path / "tuned.ktune",
        records=box.path / "records.json",
    )
