"""A process that runs on while others store, collect and replace."""

import shutil
import signal
import time

import pytest
from cache_kit import App, expect, faulty, kernel, select, variant, write_records, write_tunable

from sandbox import records, wait_until


def tuned_cache(box, count):
    path = box.path / "elsewhere/cache.db"
    file = write_records(box, "r.json", range(count))
    box.ktune("cache", "import", file, env={"KTUNE_CACHE": path})
    return path


@pytest.mark.parametrize("how", [shutil.copyfile, shutil.move])
@pytest.mark.parametrize("service", ["compiles on", "exits", "was terminated"])
def test_a_cache_that_is_put_in_place_of_another_keeps_its_records(box, how, service):
    box.write("k.cu", kernel("N"))
    tuned = tuned_cache(box, 300)
    with App(box) as app:
        assert [app.ask(variant(n)) for n in (1, 2)] == ["1", "2"]
        if service == "was terminated":
            app.process.terminate()
            app.process.wait()
        how(tuned, box.cache)
        if service == "compiles on":
            assert len(records(box)) == 300
            assert app.ask(variant(3)) == "3"
        if service != "was terminated":
            assert app.finish().log == ""
    assert len(records(box)) == 300
    assert box.json("cache", "verify")["ok"]
    expect(box, 3, compiled=int(service != "compiles on"), command=variant(3))


def test_the_file_alone_has_the_records_of_a_process_that_was_killed(box):
    with App(box) as app:
        assert app.ask(("import", write_records(box, "r.json", range(30)))) == "30"
    copy = shutil.copy(box.cache, box.path / "copy.db")
    assert len(records(box, env={"KTUNE_CACHE": copy})) == 30


def test_a_log_that_is_copied_with_its_file_still_counts(box):
    box.write("k.cu", kernel("N"))
    with App(box) as app:
        assert app.ask(variant(1)) == "1"
    copy = shutil.copytree(box.cache.parent, box.path / "copy")
    expect(box, 1, compiled=0, command=variant(1), env={"KTUNE_CACHE": copy / "cache.db"})


def test_a_copy_that_is_under_way_is_not_taken_for_damage(box):
    box.write("k.cu", kernel("N"))
    whole = tuned_cache(box, 3000).read_bytes()
    with App(box) as app:
        assert app.ask(variant(1)) == "1"
        with box.cache.open("wb", buffering=0) as file:
            app.process.send_signal(signal.SIGSTOP)
            file.write(whole[:8192])
            app.send(variant(2))
            app.process.send_signal(signal.SIGCONT)
            for at in range(8192, len(whole), 65536):
                time.sleep(0.005)
                file.write(whole[at : at + 65536])
        assert app.finish().answers == ["2"]
    assert len(records(box)) == 3000


@pytest.mark.parametrize("file_system", ["local", "nfs"])
def test_a_running_process_takes_up_a_record_that_another_stored(box, file_system):
    write_tunable(box)
    box.env |= faulty(box, file_system)
    with App(box) as app:
        assert app.ask(("tuned", "tuned/t.cu")) == "no"
        box.ktune("tune", "tuned")
        wait_until(lambda: app.ask(("tuned", "tuned/t.cu")) == "yes")
        box.ktune("cache", "clear", "--records")
        wait_until(lambda: app.ask(("tuned", "tuned/t.cu")) == "no")


def test_what_a_process_has_loaded_is_not_collected_or_evicted(box):
    box.write("k.cu", kernel("N"))
    box.ktune("build", "k.cu", "-DN=1")
    box.ktune("build", "k.cu", "-DN=2")
    with App(box) as app:
        assert app.ask(variant(1)) == "1"
        box.ktune("cache", "gc", "--older-than", "1ms", "--max-size", "1K")
        box.ktune("build", "k.cu", "-DN=3", env={"KTUNE_CACHE_SIZE": "1K"}, status=None)
        assert [entry["macros"]["N"] for entry in box.json("cache", "list")["entries"]] == ["1"]
    box.ktune("cache", "gc", "--older-than", "1ms")
    assert box.json("cache", "list")["entries"] == []


def test_use_is_written_while_a_process_runs(box):
    box.write("k.cu", kernel(1))
    box.ktune("build", "k.cu")
    seen = set()
    with App(box) as app:
        assert app.ask("k.cu") == "1"
        # The hit, and then that it is still loaded.
        hit = "SELECT last_used FROM usage WHERE hits = 1"
        wait_until(lambda: seen.update(select(box.cache, hit)) or len(seen) == 2)
