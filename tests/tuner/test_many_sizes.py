"""Searches that end by themselves, and sizes that share what they find."""

import math
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from tuner_kit import ADD, add_project, column, overlap, plain_project, stage, take_calls, tune

SIZES = [1024, 2048, 4096]


def stage_sizes(box, times):
    """`times` has each block's milliseconds at the three sizes."""
    stage(
        box,
        " ".join(
            f"{block}x{math.ceil(n / block)}={time}"
            for block, row in times.items()
            for n, time in zip(SIZES, row, strict=True)
        ),
    )


def winners(results):
    return [result["best"]["config"]["block_size_x"] for result in results]


def recorded(box):
    records = sorted(box.json("show", ".")["records"], key=lambda record: record["range"])
    return [record["config"]["block_size_x"] for record in records]


def bowl(around):
    return " ".join(f"{x}={1 + abs(x - around) / 300}" for x in range(1, 1025))


def test_a_search_with_no_budget_ends_by_itself_and_counts_as_whole(box):
    add_project(box, 'block_size_x = "range(1, 1025)"', sizes=[4])
    stage(box, bowl(700))
    result = tune(box)
    assert len(result["trials"]) < 100
    assert result["best"]["time_ms"] <= 1.01
    assert f"stopped after {len(result['trials'])} of 1024" in result["note"]
    assert box.json("build", ".", "--tune")["tuned"] == []
    assert len(tune(box, "--budget", "110")["trials"]) == 110


def test_a_winner_is_timed_at_the_sizes_before_its_own(box):
    add_project(box, 'block_size_x = "range(1, 1025)"', sizes=SIZES[:2])
    # At the first size nothing hints at 301, at the second all does.
    first = " ".join(f"{x}x{math.ceil(1024 / x)}={1 + abs(x - 900) / 300}" for x in range(1, 1025))
    needles = " ".join(f"{x}x4=0.5" for x in range(298, 305))
    stage(box, f"{needles} {first} {bowl(301)}")
    small, large = results = box.json("tune", ".")["results"]
    assert small["best"]["time_ms"] == 0.5
    assert winners(results) == recorded(box)
    assert winners([large])[0] in column(small, "block_size_x")
    assert winners([small])[0] in column(large, "block_size_x")
    assert len(set(column(small, "block_size_x"))) == len(small["trials"])


def test_the_fewest_configurations_within_a_margin_are_all_that_a_bundle_has(box):
    source = ADD.replace("blockDim.x", "block_size_x")
    add_project(box, "block_size_x = [16, 32, 64, 128, 256]", source=source, sizes=SIZES)
    times = {16: [2, 2, 2], 32: [0.5, 1, 1], 64: [1, 0.5, 1], 128: [1, 1, 0.5]}
    stage_sizes(box, times | {256: [0.51, 0.51, 0.54]})

    def bundled():
        (box.path / "out.db").unlink(missing_ok=True)
        box.ktune("cache", "export", "out.db")
        with closing(sqlite3.connect(box.path / "out.db")) as database:
            return database.execute("SELECT count(*) FROM binaries").fetchone()[0]

    assert winners(box.json("tune", ".")["results"]) == [32, 64, 128]
    assert len(take_calls(box, "compile")) == 5
    for margin, kept in ("3%", [256, 256, 128]), ("0.1", [256] * 3), ("1%", [32, 64, 128]):
        results = box.json("tune", ".", "--within", margin)["results"]
        assert winners(results) == recorded(box) == kept
        assert bundled() == len(set(kept)) + 1, "those and the default"
    assert "3 configurations together serve every size within 1%" in results[-1]["note"]
    assert winners(box.json("tune", ".", "--within=1%", "--budget=1")["results"]) == recorded(box)
    assert recorded(box) == [32, 64, 128], "a short search still weighs the earlier winners"
    assert not take_calls(box, "compile")

    box.ktune("build", ".", "-Dblock_size_x=64")
    box.ktune("tune", ".", "--within", "10%")
    assert bundled() == 3, "a former winner that a build has asked for stays"


def test_a_configuration_that_is_wrong_at_one_size_wins_at_none(box):
    source = ADD.replace("in[i] + 1", "in[i] + (blockDim.x == 64 && n == 2048 ? 2 : 1)")
    add_project(box, "block_size_x = [16, 32, 64]", source=source, sizes=SIZES)
    stage_sizes(box, {32: [0.7, 0.7, 0.7], 64: [0.5, 0.4, 0.5]})
    for options in [], ["--within", "50%"]:
        assert winners(box.json("tune", ".", *options)["results"]) == recorded(box) == [32] * 3


def test_what_fails_when_a_margin_imposes_it_leaves_the_other_sizes_too(box):
    fault = "(blockDim.x == 64) * (mode == 2048) * (in[i] == 0)"
    source = ADD.replace("int n)", "int n, float mode)").replace("+ 1;", f"+ 1 + {fault};")
    add_project(box, "block_size_x = [16, 32, 64]", source=source, sizes=SIZES)
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("args = { ", 'args = { mode = "n", '))
    stage_sizes(box, {32: [0.9, 0.5, 0.9], 64: [0.5, 0.55, 0.5]})
    box.json("tune", ".", "--within", "20%")
    assert [box.json("run", ".", "--size", f"n={n}")["block"] for n in SIZES].count([64]) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--within", "1"], "neither a percentage"),
        (["--within=2%", "--config=A=1"], "cannot go with"),
    ],
)
def test_a_margin_that_means_nothing(box, options, message):
    add_project(box, "A = [1]")
    assert message in box.ktune("tune", ".", *options, status=2).stderr


def test_a_compile_that_cannot_pay_is_ended_and_is_no_trial(box):
    body = f'#if V % 6 == 3\n__asm__(".incbin \\"{box.path}/pipe\\"");\n#endif\n*out = 1;'
    plain_project(box, body, 'V = "range(600)"')
    box.run("mkfifo", "pipe")
    stage(box)
    result = tune(box, "--budget", "60", "-j", "16", timeout=100)
    assert column(result, "status") == ["ok"] * 60
    assert "slow compiles that could not pay were ended" in result["note"]


def test_later_sizes_are_searched_at_once_and_take_turns_on_the_device(box):
    sizes = [8, 16, 24, 32, 40, 48, 56]
    source = ADD.replace("if (i < n)", "if (i < n && n != 32)")
    add_project(box, 'block_size_x = "range(1, 1025)"', source=source, sizes=sizes)
    stage(box, bowl(700))
    results = box.json("tune", ".", "-j", "6", "--budget", "20", status=1)["results"]
    assert [result["size"]["n"] for result in results] == sizes
    assert [bool(result["error"]) for result in results] == [n == 32 for n in sizes]
    assert len(recorded(box)) == len(sizes) - 1
    calls = take_calls(box, "time")
    assert not any(overlap([a], [b]) for a, b in pairwise(sorted(calls, key=lambda c: c.start)))
