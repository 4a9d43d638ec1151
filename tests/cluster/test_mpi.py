"""`--mpi` and the collective get, under a real mpirun."""

import json
import os
import shutil
import signal

import pytest

from mpi_kit import job, needs_mpi
from sandbox import BUILD, KTUNE, wait_until
from tuner_kit import (
    ADD,
    add_project,
    column,
    overlap,
    plain_project,
    stage,
    stored_trials,
    take_calls,
    tune,
    verdicts,
)

pytestmark = needs_mpi
VALUES = "V = [0, 1, 2, 3, 4, 5]"
BLOCKS = 'block_size_x = "[8 * i for i in range(1, 25)]"'


@pytest.fixture
def away(box):
    """A rank that sees neither the sources nor the cache, and must leave no file."""
    folder = box.path / "home/away"
    folder.mkdir()
    yield {"cwd": folder, "KTUNE_CACHE": folder / "cache.db"}
    assert list(folder.iterdir()) == []


def run_job(box, arguments, *ranks, **options):
    run = box.run(*job([KTUNE, *arguments.split(), "--mpi", "--json"], *ranks), **options)
    return json.loads(run.stdout), run.stderr


def variants_project(box, body="*out = V;"):
    box.write("f.c", f"void f(int* out) {{\n{body}\n}}\n")
    box.write("ktune.toml", f'[kernel.f]\nsource = "f.c"\nvariants = {{ {VALUES} }}\n')


def test_ranks_share_a_build_with_no_shared_files(box, away):
    stage(box)
    variants_project(box)
    report, stderr = run_job(box, "build . -j1", {}, away, away)
    assert (report["compiled"], report["failed"], stderr) == (6, 0, "")
    compiles = take_calls(box, "compile")
    assert (len(compiles), len({call.tuner for call in compiles})) == (6, 3)
    for one in compiles:
        assert not overlap([one], [c for c in compiles if c.tuner == one.tuner and c is not one])
    assert box.json("build", ".", "--check")["cached"] == 6


def test_a_failure_is_reported_once_and_the_rest_is_built(box, away):
    variants_project(box, "#if V == 2\n#error not this one\n#endif")
    report, stderr = run_job(box, "build . -j1", {}, away, status=1)
    assert (report["compiled"], report["failed"]) == (5, 1)
    assert stderr.count("f.c:3:2: error") == 1
    report, stderr = run_job(box, "build absent", {}, away, status=2)
    assert stderr.count("absent: no such file") == 1


def test_a_job_without_the_option_is_told(box):
    variants_project(box)
    run = box.run(*job([KTUNE, "build", ".", "-DV=1"], {}, {}, {}))
    assert run.stderr.count("without --mpi") == 1


def test_a_rank_with_another_compiler_or_none_is_left_out(box, away):
    variants_project(box)
    box.write("other-c++", f'#!/bin/sh\nexec {shutil.which("g++")} "$@"\n').chmod(0o755)
    other = away | {"KTUNE_CXX": box.path / "other-c++"}
    report, stderr = run_job(box, "build . -j1", {}, other, away | {"KTUNE_DISABLE": "host"})
    assert (report["compiled"], report["failed"]) == (6, 0)
    assert stderr.count("compiles nothing") == 2
    assert "its compiler is" in stderr


def test_devices_of_one_model_share_the_trials_and_one_holds_the_finals(box, away):
    stage(box, "96=0.5", count=2, alike=1)
    add_project(box, BLOCKS)
    report, _ = run_job(box, "tune .", {}, away, away)
    (result,) = report["results"]
    assert verdicts(result) == ["ok"] * 24
    assert result["best"]["config"]["block_size_x"] == 96
    assert "2 devices shared the trials" in result["note"]
    calls = take_calls(box)
    opened = {call.tuner: call.detail for call in calls if call.what == "open"}
    times = [call for call in calls if call.what == "time"]
    assert sorted(opened[tuner] for tuner in {call.tuner for call in times}) == [0, 1]
    assert {opened[call.tuner] for call in times[-28:]} == {0}
    assert box.json("run", ".")["config"]["block_size_x"] == 96


def test_each_model_gets_a_search_of_its_own(box, away):
    stage(box, count=2)
    add_project(box, "block_size_x = [32, 64]")
    report, _ = run_job(
        box, "tune .", {"STAGED_TIMES": "32=0.5"}, away | {"STAGED_TIMES": "64=0.5"}
    )
    winners = {r["device"]: r["best"]["config"]["block_size_x"] for r in report["results"]}
    assert winners == {"staged:0": 32, "staged:1": 64}


def test_a_device_that_rank_0_lacks_is_tuned_where_it_is(box, away, pocl):
    box.write("k.cl", "kernel void k(global float* x) { x[get_global_id(0)] += 1; }")
    keys = "range = [64]\ntune = { block_size_x = [8] }\nargs = { x = { count = 64 } }"
    box.write("ktune.toml", f'[kernel.k]\nsource = "k.cl"\n{keys}')
    blind = {"OCL_ICD_VENDORS": away["cwd"], "OCL_ICD_FILENAMES": ""}
    report, _ = run_job(box, f"build . --tune -d {pocl}", blind, away)
    assert verdicts(report["tuned"][0]) == ["ok"]
    run = box.json("run", ".", "-d", pocl, env={"KTUNE_COMPILE": "never"})
    assert run["tuned"]


def test_candidates_that_crash_or_hang_do_not_end_the_job(box, away):
    stage(box, count=2, alike=1)
    body = "if (V == 1 || V == 2) __builtin_trap(); while (V == 3 || V == 4) {} *out = 1;"
    plain_project(box, f"volatile int v = V; {body}", VALUES)
    report, _ = run_job(box, "tune . --timeout 0.5s", {}, away)
    expected = ["ok", "crashed", "crashed", "timeout", "timeout", "ok"]
    assert verdicts(report["results"][0]) == expected


def test_a_killed_job_leaves_no_worker_and_resumes(box, away):
    stage(box, count=2, alike=1)
    body = f"""
        FILE* f = V == 5 ? fopen("{box.path}/pid", "w") : 0;
        if (f) fprintf(f, "%d", getpid()), fclose(f);
        while (V == 5 && !fopen("{box.path}/gate", "r")) usleep(1000);
        volatile int v = V;
        *out = 1;
    """
    plain_project(box, f"int getpid(void), usleep(unsigned);\n{body}", VALUES)
    pid = box.path / "pid"
    with box.start(*job([KTUNE, "tune", ".", "--timeout", "1h", "--mpi"], {}, away)) as mpirun:
        wait_until(lambda: pid.exists() and pid.read_text())
        wait_until(lambda: stored_trials(box) == 5)
        for rank in {call.tuner for call in take_calls(box)}:
            os.kill(rank, signal.SIGKILL)
        mpirun.communicate()
    state = ["ps", "-o", "state=", pid.read_text()]
    wait_until(lambda: box.run(*state, status=None).stdout.strip() in ("", "Z"))

    (box.path / "gate").touch()
    report, _ = run_job(box, "tune .", {}, away)
    assert column(report["results"][0], "reused") == [False, True, True, True, True, False]


def collective(box, ranks, *devices):
    run = box.run(*job([BUILD / "bin/ktune-test-collective", *devices], *ranks))
    return [line.split(maxsplit=1)[1] for line in sorted(run.stdout.splitlines())]


def test_one_rank_reads_and_all_follow_its_records(box, away):
    stage(box, "64=0.5")
    add_project(box, "block_size_x = [32, 64]", source=ADD.replace("blockDim.x", "block_size_x"))
    tune(box)
    elsewhere = {"KTUNE_CACHE": away["KTUNE_CACHE"], "KTUNE_COMPILE": "never"}
    ranks = [{}, elsewhere, elsewhere | {"KTUNE_TUNING": "off"}]
    assert collective(box, ranks) == ["64 0 2 5", "64 0 0 5", "64 0 0 5"]
    # The others' own records do not count.
    assert collective(box, [{"KTUNE_CACHE": "off"}, {}]) == ["32 1 0 5", "32 0 0 5"]


def test_one_rank_compiles_for_each_target(box):
    stage(box)
    add_project(box, "block_size_x = [32]")
    lines = collective(box, [{"KTUNE_CACHE": "off"}] * 4, "staged", "host", "host", "staged")
    assert lines == ["32 1 0 5", "32 1 0 5", "32 0 0 5", "32 0 0 5"]


def test_every_rank_throws_the_error_of_the_one_that_compiled(box):
    add_project(box, "block_size_x = [32]", source=ADD.replace("in[i]", "wrong"))
    first, second = collective(box, [{}, {}])
    assert first == second
    assert first.startswith("CompileError add.cu")


def test_the_library_and_the_command_do_not_link_mpi(box):
    assert "libmpi" not in box.run("ldd", KTUNE).stdout
    install = box.path / "install"
    shutil.copytree(BUILD / "lib", install / "lib", ignore=shutil.ignore_patterns("ktune", "*.a"))
    shutil.copy(KTUNE, box.write("install/bin/ktune", b""))
    refusal = box.run(install / "bin/ktune", "build", ".", "--mpi", status=2)
    assert "built without MPI" in refusal.stderr
