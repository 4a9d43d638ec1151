"""An export loses no record: neither the file's, nor one whose binaries are gone."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from shipping import NO_COMPILERS, constant, only, serve, winner, write_project, write_records

from sandbox import KTUNE, records


def models_in(file):
    return sorted(record["model"] for record in json.loads(file.read_text())["records"])


def test_exports_at_once_all_reach_the_text(shipped, box):
    write_project(box)
    models = [f"Model {number}" for number in range(6)]
    machines = [{"KTUNE_CACHE": box.path / model / "cache.db"} for model in models]
    for model, env in zip(models, machines, strict=True):
        own = write_records(box, "own.json", shipped.records, {"model": model})
        box.ktune("cache", "import", own, env=env)
    exports = [box.start(KTUNE, "cache", "export", "tuning.json", env=env) for env in machines]
    assert [export.communicate()[1] for export in exports] == [""] * len(models)
    assert models_in(box.path / "tuning.json") == models


def test_the_better_founded_record_stays_in_the_text(shipped, box):
    file = write_records(box, "tuning.json", shipped.records, winner(4, trials=50))
    box.ktune("cache", "import", shipped.tuned)
    box.ktune("cache", "export", file)
    assert [record["trials"] for record in json.loads(file.read_text())["records"]] == [50]


def test_a_file_whose_records_cannot_be_read_is_left_alone(shipped, box):
    box.ktune("cache", "import", shipped.tuned)
    text = shipped.records.read_text()
    box.write("conflict.json", f"<<<<<<< ours\n{text}".encode())
    box.write("newer.json", json.dumps(json.loads(text) | {"ktune_records": 2}))
    shutil.copy(shipped.records, box.path / "text.ktune")
    for name, script in [
        ("newer.ktune", "PRAGMA user_version = 2"),
        ("damaged.ktune", "UPDATE records SET checksum = zeroblob(16)"),
    ]:
        with closing(sqlite3.connect(box.write(name, shipped.tuned.read_bytes()))) as database:
            database.executescript(script)
    for name in ["conflict.json", "newer.json", "text.ktune", "newer.ktune", "damaged.ktune"]:
        before = (box.path / name).read_bytes()
        assert name in box.ktune("cache", "export", name, status=2).stderr
        assert (box.path / name).read_bytes() == before


def test_a_bundle_keeps_its_own_records_with_their_binaries(shipped, box):
    shutil.copy(shipped.tuned, box.path / "app.ktune")
    box.ktune("cache", "import", shipped.full)
    assert box.ktune("cache", "export", "app.ktune").stderr == ""
    assert records(box, only("app.ktune")) == records(box, only(shipped.tuned))
    assert serve(box, "ramp", env=only("app.ktune") | NO_COMPILERS)["tuned"]


def test_a_bundles_records_of_other_kernels_are_saved_aside(shipped, box):
    shutil.copy(shipped.tuned, box.path / "app.ktune")
    box.ktune("build", box.write("other.cu", constant("other", 1)))
    assert "app.ktune.records.json" in box.ktune("cache", "export", "app.ktune").stderr
    assert records(box, only("app.ktune")) == []
    assert (box.path / "app.ktune.records.json").read_text() == shipped.records.read_text()


@pytest.mark.parametrize("loss", ["binaries", "kernels"])
def test_records_outlive_their_binaries_and_kernels(shipped, box, loss):
    project = write_project(box)
    box.ktune("cache", "import", shipped.records)
    if loss == "binaries":
        box.ktune("build", project, "--kernel=ramp")
        box.ktune("cache", "gc", "--max-size=1")
        box.ktune("cache", "clear")
        shutil.rmtree(project)
    for number, scope in enumerate([[], ["--from=kernels"], ["--all"], ["--kernel=ramp"]]):
        box.ktune("cache", "export", f"{number}.json", *scope)
        assert (box.path / f"{number}.json").read_text() == shipped.records.read_text()
    assert "no binary" in box.ktune("cache", "export", "app.ktune", "--from=kernels").stderr
    assert len(records(box, only("app.ktune"))) == 1
