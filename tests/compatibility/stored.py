"""What a release stores, and what it says of that. As a script, writes a new release's fixtures:

    PYTHONPATH=tests python3 tests/compatibility/stored.py tests/compatibility/release_X_Y

The folder must already have its kernels/. The fixtures of a past release are never changed.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from deployment.shipping import DEPLOYED, only
from sandbox import Sandbox, records

TARGETS = ["--target", "host:x86-64", "--target", "cuda:sm_90", "--target", "hip:gfx90a"]
LAYERS = {"cache": {}, "bundle": only("app.ktune")}


def contents(box, env):
    """The binaries and records in use, less what tells of their place and use."""
    entries = box.json("cache", "list", env=env)["entries"]
    for entry in entries:
        del entry["layer"], entry["hits"], entry["last_used"]
    return {"entries": entries, "records": records(box, env)}


def trials(box):
    files = box.json("report", "-o", "trials.csv")["files"]
    return sorted((box.path / file).read_text() for file in files)


def write_fixtures(box, release):
    shutil.copytree(release / "kernels", box.path / "kernels")
    box.ktune("tune", "kernels", "-D", "STEP=3")
    # A winner that is not the default, for a target that every x86-64 machine takes.
    box.ktune("cache", "export", "records.json")
    text = json.loads((box.path / "records.json").read_text())
    text["records"][0] |= {"target": "host:x86-64", "config": {"TILE": 4, "block_size_x": 64}}
    box.write("records.json", json.dumps(text))
    box.ktune("cache", "import", "records.json")
    box.ktune("build", "kernels", *TARGETS)
    box.ktune("cache", "export", "app.ktune", *TARGETS)
    box.ktune("cache", "export", "records.json")
    box.run(DEPLOYED, "ramp", "STEP=5", env={"KTUNE_CAPTURE": "ramp"})
    (capture,) = box.path.glob("*.ktcap")

    expected = {layer: contents(box, env) for layer, env in LAYERS.items()}
    expected["trials"] = trials(box)
    (release / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    shutil.copyfile(capture, release / "ramp.ktcap")
    for file in [box.cache, box.path / "app.ktune", box.path / "records.json"]:
        shutil.copyfile(file, release / file.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_fixtures(Sandbox(folder), Path(sys.argv[1]))
