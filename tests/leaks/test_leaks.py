"""A long-running application holds no more at its end than near its start."""

import json
import os

import pytest

from sandbox import BUILD

DEVICE = os.environ.get("KTUNE_TEST_DEVICE", "host")
SOURCE = """
    __kernel void tick(__global int* counter, int n) {
      if (get_global_id(0) == 0) atomic_inc(counter);
    }
"""
# Sizes that follow an argument make each launch choose its configuration anew.
MANIFEST = """
    [kernel.tick]
    source = "tick.cl"
    sizes = [{ n = 1 }]
    where = ["n >= 0"]
"""
# Less than the smallest allocation for each of 1,800 steps.
SLACK_BYTES = 48 << 10


def repeat(box, device, what, count, bundled=False):
    box.write("tick.cl", SOURCE)
    box.write("ktune.toml", MANIFEST)
    env = {"KTUNE_DEVICE": device}
    box.ktune("build", ".", env=env)
    if bundled:
        box.ktune("cache", "export", "app.ktune")
        env |= {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": "app.ktune"}
    # Freed blocks in a thread's cache would count as held.
    env["GLIBC_TUNABLES"] = "glibc.malloc.tcache_count=0"
    done = box.run(BUILD / "bin/ktune-test-repeated", "tick.cl", what, count, env=env)
    report = json.loads(done.stdout)
    before, after = report["before"], report["after"]
    assert report["total"] == count
    assert after.pop("heap_bytes") - before.pop("heap_bytes") < SLACK_BYTES
    assert after == before


@pytest.mark.parametrize(
    ("what", "count"),
    [("launches", 1_000_000), ("gets", 10_000), ("sessions", 50), ("compiles", 3)],
)
def test_nothing_accumulates(box, what, count):
    repeat(box, DEVICE, what, count)


def test_a_session_unloads_its_modules(box):
    repeat(box, DEVICE, "sessions", 10_000, bundled=True)


def test_a_released_device_keeps_nothing(box):
    # A GPU takes a fifth of a second to open again.
    repeat(box, DEVICE, "releases", 2_000 if DEVICE == "host" else 20)


@pytest.mark.parametrize(("what", "count"), [("launches", 20_000), ("sessions", 50)])
def test_nothing_accumulates_on_opencl(box, pocl, what, count):
    repeat(box, pocl, what, count, bundled=True)
