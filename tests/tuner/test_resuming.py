"""Stored trials, first guesses, budgets and reports."""

import csv
import json
import signal

import pytest

from sandbox import KTUNE, wait_until
from tuner_kit import (
    ADD,
    add_project,
    column,
    plain_project,
    stage,
    stored_trials,
    take_calls,
    tune,
    verdicts,
)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_search_resumes(box, ending):
    gate = box.path / "gate"
    body = f"""
        if (V == 3) fclose(fopen("{box.path}/reached", "w"));
        while (V == 3 && !fopen("{gate}", "r")) {{}}
        volatile int v = V;
        *out = 1;
    """
    plain_project(box, body, "V = [0, 1, 2, 3, 4]")
    with box.start(
        KTUNE,
        "tune",
        ".",
        "--timeout",
        "1h",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as tuner:
        wait_until((box.path / "reached").exists)
        tuner.send_signal(ending)
    assert stored_trials(box) == 3
    box.ktune("report")
    assert "has not ended" in (box.path / "ktune-report.html").read_text()

    gate.touch()
    result = tune(box)
    assert column(result, "reused") == [False, True, True, False, False]
    assert verdicts(result) == ["ok"] * 5


def test_a_rerun_skips_what_crashed_hung_or_took_too_long_to_compile(box):
    runs = box.path / "runs"
    body = f"""
        FILE* runs = fopen("{runs}", "a"); fputc('0' + V, runs); fclose(runs);
        if (V == 1) __builtin_trap();
        while (V == 2) {{}}
        #if V == 3
        #error refused
        #elif V == 4
        __asm__(".incbin \\"{box.path}/pipe\\"");
        #endif
        *out = 1;
    """
    plain_project(box, body, "V = [0, 1, 2, 3, 4, 5]")
    box.run("mkfifo", "pipe")
    box.ktune("build", ".")
    options = {"env": {"KTUNE_COMPILE_TIMEOUT": "6s"}}
    expected = ["ok", "crashed", "timeout", "compile_error", "timeout", "ok"]
    assert verdicts(tune(box, "--timeout", "0.5s", **options)) == expected
    runs.unlink()
    again = tune(box, "--timeout", "0.5s", **options)
    assert (verdicts(again), column(again, "reused")) == (expected, [False] + [True] * 5)
    assert set(runs.read_text()) <= {"0", "5"}

    plain_project(box, body, "V = [0, 2]")
    assert column(tune(box, "--timeout", "0.6s", **options), "reused") == [False, False]


def test_a_wider_space_reuses_trials_and_other_data_does_not(box):
    add_project(box, "block_size_x = [32, 64]")
    stage(box, "64=0.5 128=0.25")
    tune(box)
    add_project(box, "block_size_x = [32, 64, 128]")
    wider = tune(box)
    assert (column(wider, "reused"), wider["best"]["time_ms"]) == ([False, True, False], 0.25)
    assert not any(column(tune(box, "--fresh"), "reused"))
    manifest = box.path / "ktune.toml"
    manifest.write_text(manifest.read_text().replace("fill = -1", "fill = -2"))
    assert not any(column(tune(box), "reused"))


def test_a_stored_trial_is_checked_again_before_it_can_win(box):
    flaw = box.path / "flaw"
    body = f"""
        for (volatile int i = 0; i < (V ? 1 : 3000000); ++i) {{}}
        *out = V && fopen("{flaw}", "r") ? 2 : 1;
    """
    plain_project(box, body, "V = [0, 1]")
    assert tune(box)["best"]["config"] == {"V": 1}
    flaw.touch()
    again = tune(box)
    assert (verdicts(again), again["best"]["config"]) == (["ok", "wrong_result"], {"V": 0})


def test_a_guided_search_keeps_to_its_budget_and_goes_on_from_where_it_stopped(box):
    add_project(box, 'block_size_x = "range(1, 1025)"', sizes=[4])
    stage(box, " ".join(f"{x}={1 + abs(x - 700) / 100}" for x in range(1, 1025)))
    first = tune(box, "--budget", "12")
    more = tune(box, "--budget", "40")
    assert (len(first["trials"]), len(more["trials"]), more["space_size"]) == (12, 40, 1024)
    assert column(more, "block_size_x")[:12] == column(first, "block_size_x")
    assert column(more, "reused") == [False] + [True] * 11 + [False] * 28
    assert len(set(column(more, "block_size_x"))) == 40
    assert abs(more["best"]["config"]["block_size_x"] - 700) <= 5
    fewer = tune(box, "--budget", "3")
    assert (len(fewer["trials"]), fewer["best"]["time_ms"]) == (3, more["best"]["time_ms"])


def test_a_search_learns_from_the_trials_of_another_size(box):
    add_project(box, 'block_size_x = "range(1, 1025)"', sizes=[4, 8])
    stage(box, " ".join(f"{x}={1 + abs(x - 700) / 100}" for x in range(1, 1025)))
    _, second = box.json("tune", ".", "--budget", "24")["results"]
    # After the default and the other's winner, a search with nothing to go on would look far away.
    assert [abs(x - 700) < 100 for x in column(second, "block_size_x")[2:4]] == [True, True]


def test_a_time_limit_ends_a_search_and_its_compiles(box):
    body = f'#if V\n__asm__(".incbin \\"{box.path}/pipe\\"");\n#endif\n*out = 1;'
    plain_project(box, body, "V = [0, 1]")
    box.run("mkfifo", "pipe")
    result = tune(box, "--time", "1s", timeout=100)
    assert column(result, "V") == [0]


def test_winners_from_other_sizes_devices_and_versions_are_tried_first(box):
    blocks = 'block_size_x = "range(1, 21)"'
    add_project(box, blocks, sizes=[256, 1024])
    stage(box, "17=0.5")
    small, large = box.json("tune", ".")["results"]
    assert column(small, "block_size_x")[:3] == [1, 2, 3]
    assert column(large, "block_size_x")[:3] == [1, 17, 2]
    add_project(box, blocks, source=ADD + "// edited")
    assert tune(box, "--budget", "2")["best"]["config"] == {"block_size_x": 17}
    assert column(tune(box, "--budget", "2", "--device", "host"), "block_size_x") == [1, 17]


def test_trials_outlast_clear_unless_the_records_go_too(box):
    plain_project(box, "*out = 1;", "V = [0, 1]")
    tune(box)
    box.ktune("cache", "clear")
    assert stored_trials(box) == 2
    box.ktune("cache", "clear", "--records")
    assert stored_trials(box) == 0
    tune(box)
    box.ktune("cache", "gc", "--older-than", "0s")
    assert (stored_trials(box), len(box.json("show")["records"])) == (0, 1)
    box.ktune("report")
    assert "only the record" in (box.path / "ktune-report.html").read_text()


def test_results_are_exported_reported_and_replayed(box):
    add_project(box, "block_size_x = [32, 64, 128]")
    stage(box, "64=0.5 128=0")
    assert "nothing to report" in box.ktune("report", status=2).stderr
    box.ktune("tune", ".", "-o", "trials.txt", status=2)
    assert not box.cache.exists(), "a wrong name is refused before the search"
    tune(box, "-o", "trials.csv", "-o", "trials.json")
    rows = list(csv.DictReader((box.path / "trials.csv").read_text().splitlines()))
    assert [(row["block_size_x"], row["status"]) for row in rows] == [
        ("32", "ok"),
        ("64", "ok"),
        ("128", "launch_error"),
    ]
    assert len(json.loads((box.path / "trials.json").read_text())["results"]) == 3
    for file in ("trials.csv", "trials.json"):
        best = box.json("replay", file)["best"]
        assert (best["config"], best["time_ms"]) == ({"block_size_x": 64}, 0.5)

    take_calls(box)
    assert box.json("report", ".", "-o", "gain.html") == {"files": ["gain.html"], "searches": 1}
    page = (box.path / "gain.html").read_text()
    assert "Staged" in page and "no usable time" in page
    assert take_calls(box) == []
    box.write("add.cu", ADD + "// edited")
    box.ktune("report", ".", status=2)
