"""examples/shallow_water, built as its own project and run under a real mpirun."""

import fcntl
import os
from types import SimpleNamespace

import pytest

from mpi_kit import job, needs_mpi
from sandbox import BUILD, KTUNE, ROOT, Sandbox
from tuner_kit import stage

pytestmark = needs_mpi
EXAMPLE = ROOT / "examples/shallow_water"
KERNELS = 6
CELLS = 128  # Three ranks do not divide it.
NO_COMPILING = {"KTUNE_COMPILE": "never", "KTUNE_CACHE": "off"}


def build(box, *options, target="all"):
    box.run("cmake", "-S", EXAMPLE, "-B", "build", f"-Dktune_DIR={BUILD}/lib/cmake/ktune", *options)
    box.run("cmake", "--build", "build", "--parallel", "4", "--target", target)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The example's build folder, which all of xdist's workers share."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shallow_water"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            build(Sandbox(folder))
            (folder / "done").touch()
    return folder / "build"


@pytest.fixture
def simulate(box, built):
    # A rank that spins while it waits takes a core from the one that it waits for.
    box.env |= {"OMPI_MCA_mpi_yield_when_idle": 1}

    def run(ranks, cells=CELLS, **options):
        done = box.run(*job([built / "shallow_water", cells], *[{}] * ranks), **options)
        lines = dict(line.split(": ", 1) for line in done.stdout.splitlines() if ": " in line)
        return SimpleNamespace(
            lines=lines,
            error=float(lines["depth error"].split()[0]),
            mass_change=float(lines["mass change"].split()[0]),
            compiled=int(lines["compiled"]),
            device=lines["device"].split(",")[0],
        )

    return run


def assert_agree(one, other):
    assert one.lines["check"] == other.lines["check"] == "passed"
    assert one.lines["steps"] == other.lines["steps"]
    assert one.error == pytest.approx(other.error, rel=1e-4)


def as_printed(trial):
    return " ".join(f"{name}={value}" for name, value in trial["config"].items()) + " (tuned)"


def test_one_rank_and_three_agree_from_the_bundle_alone(box, simulate):
    one, three = (simulate(ranks, env=NO_COMPILING) for ranks in (1, 3))
    assert_agree(one, three)
    assert (three.device, three.compiled) == ("host", 0)
    assert not box.cache.exists()


def test_the_error_falls_with_the_cells_size_and_mass_is_conserved(simulate):
    runs = [simulate(2, 63, status=1), simulate(1, 126), simulate(1, 252)]
    assert [run.lines["check"] for run in runs] == ["failed", "passed", "passed"]
    # A first-order scheme halves the error at best, and does less at a rarefaction's edges.
    assert runs[0].error > 1.4 * runs[1].error > 1.4**2 * runs[2].error
    assert all(abs(run.mass_change) < 1e-7 for run in runs)


def test_one_rank_compiles_the_bundles_sources_for_another_target(box, simulate):
    on_host = simulate(1)
    stage(box)
    run = simulate(2, env={"KTUNE_CACHE": "off"})
    assert (run.device, run.compiled) == ("staged:0", KERNELS)
    assert_agree(run, on_host)


def test_captured_launches_are_tuned_and_the_next_run_uses_the_winners(box, simulate):
    before = simulate(2, env={"KTUNE_CAPTURE": "advance@20,fastest_wave@20"})
    winners = {}
    # Each is pinned away from its default, so that the results show a winner to be right.
    for kernel, name, value in [("advance", "INTERLEAVED", 1), ("fastest_wave", "ROWS", 32)]:
        assert before.lines[kernel].endswith("(default)")
        (capture,) = box.path.glob(f"{kernel}-*.ktcap")
        (result,) = box.json("tune", capture, "--config", f"{name}={value}")["results"]
        assert {trial["status"] for trial in result["trials"]} <= {"ok", "pruned"}
        assert result["best"]["config"][name] == value
        winners[kernel] = as_printed(result["best"])

    after = simulate(3, env={"KTUNE_COMPILE": "never"})
    assert {kernel: after.lines[kernel] for kernel in winners} == winners
    assert_agree(before, after)


def test_ranks_tune_from_the_manifest_for_the_next_run(box, simulate):
    box.run(*job([KTUNE, "tune", EXAMPLE / "kernels", "--mpi", "--budget", "2"], {}, {}))
    records = box.json("show")["records"]
    assert sorted(record["kernel"] for record in records) == ["advance", "fastest_wave"]
    run = simulate(2)
    for record in records:
        assert run.lines[record["kernel"]] == as_printed(record)


def test_wrong_sizes_are_refused(box, built):
    for cells, says in [("12x", "cells along a side"), ("1", "more ranks than rows")]:
        assert says in box.run(*job([built / "shallow_water", cells], {}, {}), status=2).stderr


@pytest.mark.parametrize("target", ["cuda:sm_90", "hip:gfx90a"])
def test_the_kernels_compile_for_gpus(box, needs, target):
    needs(target.split(":")[0])
    report = box.json("build", EXAMPLE / "kernels", "--target", target)
    assert [result["status"] for result in report["results"]] == ["compiled"] * KERNELS


@pytest.fixture
def nvidia(survey):
    for device in survey["devices"]:
        if device["backend"] == "cuda":
            return device
    pytest.skip("there is no NVIDIA GPU")


def test_an_nvidia_gpu_agrees_with_the_host(nvidia, box, simulate):
    build(box, f"-DSHALLOW_WATER_TARGETS={nvidia['target']}", target="kernels")
    on_gpu = {"KTUNE_DEVICE": nvidia["id"], "KTUNE_BUNDLES": box.path / "build/kernels.ktune"}
    run = simulate(3, 256, env=on_gpu | NO_COMPILING)
    print(run.lines)
    assert (run.device, run.compiled) == (nvidia["id"], 0)
    assert_agree(run, simulate(1, 256))
