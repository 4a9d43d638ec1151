"""What a release stores, and what it says of that. As a script, writes a new release's fixtures:

    PYTHONPATH=tests python3 tests/compatibility/stored.py tests/compatibility/release_X_Y

The folder must already have its kernels/, others/ and every_key/. The fixtures of a past release
are never changed.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from deployment.shipping import DEPLOYED, only
from sandbox import ROOT, Sandbox, records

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


def keep_capture(box, release, name):
    (capture,) = box.path.glob(f"{name}-*.ktcap")
    shutil.move(capture, release / f"{name}.ktcap")


def write_fixtures(box, release):
    shutil.copytree(release / "others", box.path / "others")
    box.ktune("tune", "others", "--step", "sums", "--config", "SPLIT=2")
    shutil.copytree(release / "kernels", box.path / "kernels")
    box.ktune("tune", "kernels", "-D", "STEP=3")
    # A winner that is not the default, for a target that every x86-64 machine takes.
    box.ktune("cache", "export", "records.json")
    text = json.loads((box.path / "records.json").read_text())
    stored = {record["kernel"]: record for record in text["records"]}
    stored["ramp"] |= {"target": "host:x86-64", "config": {"TILE": 4, "block_size_x": 64}}
    stored["sums"]["target"] = "host:x86-64"
    box.write("records.json", json.dumps(text))
    box.ktune("cache", "import", "records.json")
    box.ktune("build", "kernels", "others", *TARGETS)
    box.ktune("cache", "export", "app.ktune", *TARGETS)
    box.ktune("cache", "export", "records.json")
    box.run(DEPLOYED, "ramp", "STEP=5", env={"KTUNE_CAPTURE": "ramp"})
    keep_capture(box, release, "ramp")
    apart = {"KTUNE_CACHE": "off"}
    box.ktune("run", "others", "--step", "sums", env=apart | {"KTUNE_CAPTURE": "sums"})
    keep_capture(box, release, "sums")
    shutil.copytree(ROOT / "tests/program/app", box.path / ".app")
    program = ["sh", "-c", 'cp -r .app/stored "$KTUNE_INTERCEPT_DIR"']
    box.ktune("capture", "--from", ".app", "-k", "transpose", "--", *program, env=apart)
    keep_capture(box, release, "transpose")

    expected = {layer: contents(box, env) for layer, env in LAYERS.items()}
    expected["trials"] = trials(box)
    (release / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    for file in [box.cache, box.path / "app.ktune", box.path / "records.json"]:
        shutil.copyfile(file, release / file.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_fixtures(Sandbox(folder), Path(sys.argv[1]))
