"""What each release stored opens whole, and still serves."""

import json
import platform
import shutil
from pathlib import Path

import pytest
from stored import LAYERS, TARGETS, contents, trials

from deployment.shipping import DEPLOYED, NO_COMPILERS

RELEASES = sorted(Path(__file__).parent.glob("release_*"))
FIRST = pytest.mark.parametrize("expected", RELEASES[:1], ids=["release_0_1"], indirect=True)
LATER = pytest.mark.parametrize("expected", RELEASES[1:], ids=lambda each: each.name, indirect=True)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def expected(request, box):
    """Puts a release's files in the sandbox, and gives what that release said of them."""
    shutil.copytree(request.param, box.path, dirs_exist_ok=True)
    box.path.chmod(0o700)
    box.cache.parent.mkdir(0o700)
    (box.path / "cache.db").rename(box.cache).chmod(0o600)
    return json.loads((box.path / "expected.json").read_text())


def assert_same(found, expected):
    """A later release may add fields."""
    assert expected
    assert len(found) == len(expected)
    for now, then in zip(found, expected, strict=True):
        assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("layer", LAYERS)
def test_every_binary_and_record_is_there(box, expected, layer):
    assert box.ktune("cache", "verify", env=LAYERS[layer]).stderr == ""
    for kind, found in contents(box, LAYERS[layer]).items():
        assert_same(found, expected[layer][kind])


@pytest.mark.parametrize("layer", LAYERS)
def test_the_same_sources_still_hit(box, expected, needs, layer):
    needs("cuda", "hip")
    only = ["--kernel", "ramp", "--check", *TARGETS[2:]]
    report = box.json("build", "kernels", *only, env=LAYERS[layer] | NO_COMPILERS)
    entries = expected["bundle"]["entries"]
    kept = [e for e in entries if e["source"] == "ramp.cu" and not e["target"].startswith("host:")]
    assert report["cached"] == len(kept) > 0


@FIRST
def test_what_a_corrected_translator_made_is_built_again(box, expected):
    done = box.ktune("build", "kernels", "--check", *TARGETS[:2], status=1)
    assert "a release of ktune that generates other code" in done.stdout + done.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the binaries are for x86-64")
@pytest.mark.parametrize("layer", LAYERS)
def test_an_application_launches_the_stored_winner(box, expected, layer):
    def launch(*arguments):
        done = box.run(DEPLOYED, *arguments, env=LAYERS[layer])
        assert done.stderr == ""
        return json.loads(done.stdout)

    ramp, halves = launch("ramp"), launch("halves")
    assert (ramp["first"], ramp["step"], ramp["tuned"]) == (10, 3, True)
    assert layer == "cache" or "TILE=4" in ramp["config"]
    assert (halves["first"], halves["step"]) == (2, 4)


def test_the_trials_are_there(box, expected):
    for now, then in zip(trials(box), expected["trials"], strict=True):
        assert now.splitlines() == then.splitlines()


@pytest.mark.parametrize(("file", "layer"), [("app.ktune", "bundle"), ("records.json", "cache")])
def test_an_import_takes_every_record(box, expected, file, layer):
    fresh = {"KTUNE_CACHE": "fresh/cache.db"}
    box.ktune("cache", "import", file, env=fresh)
    assert_same(contents(box, fresh)["records"], expected[layer]["records"])


def test_an_export_keeps_every_record(box, expected):
    box.ktune("cache", "export", "again.ktune", "--all")
    again = {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": "again.ktune"}
    assert_same(contents(box, again)["records"], expected["cache"]["records"])
    assert json.loads(box.run(DEPLOYED, "ramp", "STEP=7", env=again).stdout)["step"] == 7


def test_a_capture_can_be_tuned(box, expected):
    (result,) = box.json("tune", "ramp.ktcap", env={"KTUNE_CACHE": "off"})["results"]
    assert (result["variant"], result["size"]) == ({"STEP": 5}, {"n": 4096})
    assert {trial["status"] for trial in result["trials"]} <= {"ok", "pruned"}
    assert sorted(trial["config"]["TILE"] for trial in result["trials"]) == [1, 2, 4]


@LATER
@pytest.mark.parametrize("layer", LAYERS)
def test_a_steps_record_applies_to_its_sources(box, expected, layer):
    found = box.json("show", "others", env=LAYERS[layer])["records"]
    assert {(each["kernel"], each["config"]["SPLIT"]) for each in found} == {("sums", 2)}


@LATER
def test_the_captures_of_a_step_and_of_a_program_can_be_tuned(box, expected):
    (result,) = box.json("tune", "sums.ktcap", env={"KTUNE_CACHE": "off"})["results"]
    assert sorted(trial["config"]["SPLIT"] for trial in result["trials"]) == [1, 2]
    (advice,) = box.json("tune", "transpose.ktcap", "--config", "TILE=8")["advice"]
    assert advice["kernel"] == "transpose" and advice["config"].keys() == {"TILE"}


def test_every_key_of_the_manifest_is_understood(box, expected):
    (result,) = box.json("tune", "every_key")["results"]
    assert result["error"] is None
    assert [trial["config"]["THREADS"] for trial in result["trials"]] == [32, 16]
