"""Many processes share one cache, and none can hold up the others for long."""

import os
import signal
import time

import pytest
from cache_kit import App, compiler, database, expect, faulty, kernel, probe, together, variant

from sandbox import KTUNE, wait_until


def test_cold_start_with_a_key_each(box):
    box.write("k.cu", kernel("N"))
    outcomes = together(box, [[variant(i)] for i in range(16)])
    assert [(o.answers, o.log) for o in outcomes] == [([str(i)], "") for i in range(16)]
    again = probe(box, *map(variant, range(16)))
    assert (again.answers, again.compiled) == ([str(i) for i in range(16)], 0)


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_32_cold_processes_compile_each_kernel_once(box, file_system):
    box.write("k.cu", kernel("N"))
    orders = [[(first + i) % 4 for i in range(4)] for first in range(32)]
    scripts = [list(map(variant, order)) for order in orders]
    outcomes = together(box, scripts, env=faulty(box, file_system))
    assert [(o.answers, o.log) for o in outcomes] == [(list(map(str, o)), "") for o in orders]
    assert sum(outcome.compiled for outcome in outcomes) == 4


def test_threads_compile_a_kernel_once(box):
    box.write("k.cu", kernel(1))
    expect(box, "\t".join("1" * 8), compiled=1, command=("threads", 8, "run", "k.cu"))


def hold_first_compile(box, holding):
    """Starts a process whose compiler runs `holding`. Returns it, its worker and its compiler."""
    box.write("k.cu", kernel(1))
    ids = box.path / "ids"
    compiler(box, f"if mkdir '{ids}.d' 2>&-; then echo $PPID $$ >'{ids}'; {holding}; fi")
    holder = App(box, "k.cu")
    wait_until(lambda: ids.exists() and ids.read_text().endswith("\n"))
    return holder, *map(int, ids.read_text().split())


@pytest.mark.parametrize("victim", ["application", "worker", "compiler"])
@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL], ids=["stopped", "killed"])
def test_stalled_holder_blocks_nobody_for_long(box, victim, fate):
    holder, worker, script = hold_first_compile(box, "exec sleep 100")
    with holder:
        start = time.monotonic()
        waiters = [App(box, "k.cu") for _ in range(3)]
        os.kill({"application": holder.process.pid, "worker": worker}.get(victim, script), fate)
        try:
            outcomes = [waiter.finish() for waiter in waiters]
            # An idle compiler is given 19 s, so this shows that the signal was noticed.
            assert time.monotonic() - start < 17
        finally:
            if fate == signal.SIGSTOP:
                os.killpg(worker, signal.SIGKILL)
        assert [(o.answers, o.log) for o in outcomes] == [(["1"], "")] * 3
        assert sum(outcome.compiled for outcome in outcomes) == 1
        if victim != "application":
            assert holder.process.stdout.readline().startswith("error: ")
            assert holder.ask("k.cu") == "1"


def test_hung_compiler_is_given_up(box):
    holder, _, _ = hold_first_compile(box, "exec sleep 100")
    with holder:
        start = time.monotonic()
        expect(box, 1, compiled=1)
        assert time.monotonic() - start < 60


def test_slow_compile_is_waited_for(box):
    holder, _, _ = hold_first_compile(box, "sleep 6")
    with holder:
        expect(box, 1, compiled=0)
        assert holder.finish().answers == ["1"]


def test_busy_compiler_is_waited_for_until_the_compile_timeout(box):
    holder, _, _ = hold_first_compile(box, "while :; do :; done")
    with holder:
        start = time.monotonic()
        expect(box, 1, compiled=1, env={"KTUNE_COMPILE_TIMEOUT": "6s"})
        assert 6 <= time.monotonic() - start < 17


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_hits_do_not_wait_for_a_writer(box, file_system):
    box.write("k.cu", kernel(1))
    env = faulty(box, file_system)
    expect(box, 1, compiled=1, env=env)
    with database(box.cache) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM binaries")
        start = time.monotonic()
        outcomes = together(box, [["k.cu"]] * 16, env=env)
        assert box.json("build", "k.cu", "--check", env=env)["cached"] == 1
        assert time.monotonic() - start < 9  # A lock is waited for 10 s.
    assert [(o.answers, o.compiled, o.log) for o in outcomes] == [(["1"], 0, "")] * 16


def test_misses_outlast_a_writer_that_never_ends(box):
    box.write("k.cu", kernel("N"))
    expect(box, 0, compiled=1, command=variant(0))
    with database(box.cache) as writer:
        writer.execute("BEGIN IMMEDIATE")
        start = time.monotonic()
        with box.start(KTUNE, "build", "k.cu", "-DN=9") as build:
            outcome = probe(box, *map(variant, range(1, 6)))
            assert "locked" in build.communicate()[1] and build.returncode == 1
        assert time.monotonic() - start < 40  # Only the first of the five waits in full.
    assert outcome.answers == list("12345")
    assert len(outcome.warnings) == 1 and "locked" in outcome.log


def test_no_transaction_is_open_during_a_compile(box):
    holder, _, _ = hold_first_compile(box, "exec sleep 100")
    with holder, database(box.cache) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        connection.execute("COMMIT")
        assert connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
