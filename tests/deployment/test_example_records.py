"""The example's records, which were tuned on a GPU, serve a build that has none."""

import json

from sandbox import ROOT

EXAMPLE = ROOT / "examples/deploy"


def test_the_winners_from_a_gpu_are_built_without_one(box, needs):
    needs("cuda")
    text = EXAMPLE / "tuning/h200.json"
    records = json.loads(text.read_text())["records"]
    box.ktune("cache", "import", text)
    assert len(box.json("show", EXAMPLE / "kernels")["records"]) == len(records) == 2

    box.ktune("build", EXAMPLE / "kernels", "--target", "cuda:sm_90")
    entries = box.json("cache", "list")["entries"]
    built = {int(e["macros"]["PER_THREAD"]) for e in entries if e["source"] == "smooth.cu"}
    (winner,) = [r["config"]["PER_THREAD"] for r in records if r["kernel"] == "smooth"]
    assert built == {1, winner} and winner != 1
