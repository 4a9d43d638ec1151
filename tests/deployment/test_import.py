"""Merging bundles and records into a cache."""

import json
import sqlite3
from contextlib import closing

import pytest
from shipping import NO_COMPILERS, constant, only, serve, winner, write_records

from sandbox import records


def test_an_imported_bundle_serves_and_a_second_import_adds_nothing(shipped, box):
    for added in (2, 0):
        counts = box.json("cache", "import", shipped.full)["imported"]
        assert (counts["binaries"], counts["kernels"]) == (added, added)
    assert serve(box, "ramp", env=NO_COMPILERS)["step"] == 3


@pytest.mark.parametrize("suffix", ["json", "ktune"])
@pytest.mark.parametrize("order", [(5, 50), (50, 5)])
def test_the_better_founded_record_stays(shipped, box, order, suffix):
    for trials in order:
        # The hasty search claims the better time.
        change = winner(4 if trials == 50 else 2, trials=trials, time_ms=trials)
        file = write_records(box, f"{trials}.json", shipped.records, change)
        if suffix == "ktune":
            machine = {"KTUNE_CACHE": box.path / f"{trials}/cache.db"}
            box.ktune("cache", "import", shipped.full, env=machine)
            box.ktune("cache", "import", file, env=machine)
            box.ktune("cache", "export", file.with_suffix(".ktune"), env=machine)
        box.ktune("cache", "import", f"{trials}.{suffix}")
    assert [(r["trials"], r["config"]["TILE"]) for r in records(box)] == [(50, 4)]


@pytest.mark.parametrize("order", [("full", "bare"), ("bare", "full")])
def test_sources_are_kept_whichever_bundle_comes_first(shipped, box, order):
    for name in order:
        box.ktune("cache", "import", getattr(shipped, name))
    assert serve(box, "ramp", "STEP=5")["step"] == 5


def test_a_name_means_the_version_that_came_last(shipped, box):
    box.write("mine/seven.cu", constant("seven", 77))
    box.ktune("build", "mine")
    box.ktune("cache", "import", shipped.bare)
    assert serve(box, "seven")["first"] == 7
    box.ktune("build", "mine")
    assert serve(box, "seven")["first"] == 77


def changed(script):
    def spoil(file):
        with closing(sqlite3.connect(file)) as database:
            database.executescript(script)

    return spoil


def replaced(make):
    return lambda file: file.write_bytes(make(file.read_bytes()))


SPOILED = {
    "empty": (replaced(lambda _: b""), "neither a bundle nor"),
    "noise": (replaced(lambda _: bytes(range(256)) * 9), "neither a bundle nor"),
    "cut short": (replaced(lambda data: data[: len(data) // 2]), "malformed"),
    "foreign": (changed("PRAGMA application_id = 1"), "not one of ktune's"),
    "newer": (changed("PRAGMA user_version = 99"), "newer ktune"),
    "binary": (changed("UPDATE binaries SET payload = zeroblob(99)"), "damaged"),
    "kernel": (changed("UPDATE kernels SET payload = zeroblob(99)"), "damaged"),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_a_spoiled_bundle_is_refused_whole_and_passed_over(shipped, box, kind):
    spoil, says = SPOILED[kind]
    bad = box.write("bad.ktune", shipped.full.read_bytes())
    spoil(bad)
    error = box.ktune("cache", "import", bad, status=2).stderr
    assert "bad.ktune" in error and says in error
    assert box.json("cache", "stats")["binaries"] == 0
    assert serve(box, "ramp", env=only(bad, shipped.full), warns="bad.ktune")["step"] == 3


@pytest.mark.parametrize(
    "change", [{"range": []}, {"trials": -1}, {"config": [1]}, {"job": ""}, {"time_ms": "fast"}]
)
def test_a_wrong_record_is_named_and_none_is_taken(shipped, box, change):
    file = write_records(box, "bad.json", shipped.records, {"model": "Other"}, change)
    assert "bad.json: record 2" in box.ktune("cache", "import", file, status=2).stderr
    assert records(box) == []


def test_other_files_are_refused(box):
    box.write("newer.json", json.dumps({"ktune_records": 2, "records": []}))
    box.write("other.json", "[]")
    for file, says in [
        ("newer.json", "newer ktune"),
        ("other.json", "neither a bundle nor"),
        ("absent.ktune", "No such file"),
        ("home", "Is a directory"),
    ]:
        error = box.ktune("cache", "import", file, status=2).stderr
        assert file in error and says in error
