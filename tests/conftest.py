"""Fixtures for the tests that drive the real binaries. KTUNE_BUILD names the build or install."""

import os

import pytest

from sandbox import BUILD, Sandbox


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("survey")).json("devices")


@pytest.fixture(scope="session")
def needs(survey):
    """Skips the test unless these plugins were built."""
    built = {plugin["name"] for plugin in survey["plugins"]}

    def check(*names):
        for name in set(names) - built:
            pytest.skip(f"the {name} plugin was not built")

    return check


@pytest.fixture(scope="session")
def pocl(survey):
    """The id of PoCL's CPU device."""
    for device in survey["devices"]:
        if device["target"].startswith("opencl:pocl"):
            return device["id"]
    pytest.skip("there is no PoCL device")


def pytest_sessionstart():
    if not os.access(BUILD / "bin/ktune", os.X_OK):
        raise pytest.UsageError(f"{BUILD} has no bin/ktune; build it, or set KTUNE_BUILD")
