"""The magics in IPython, and the example notebook in Jupyter's kernel."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sandbox import ROOT, wait_until

pytest.importorskip("ktune")
pytest.importorskip("IPython")


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(f"HOME={folder}/home\0") in (process / "environ").read_bytes():
                found.append((process / "cmdline").read_text())
        except OSError:
            continue
    return found


def test_the_example_notebook_and_restarting_its_engines(box, python):
    for name in "nbclient", "ipyparallel", "mpi4py":
        pytest.importorskip(name)
    if shutil.which("mpiexec") is None:
        pytest.skip("there is no mpiexec")
    box.env |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    # An engine counts as started only after some heartbeats, which are otherwise 3 s apart.
    box.write(
        "home/.ipython/profile_default/ipcontroller_config.py",
        "c.HeartMonitor.period = 500\nc.HeartMonitor.max_heartmonitor_misses = 120",
    )
    ran = python(f"""
        import nbclient, nbformat
        notebook = nbformat.read({str(ROOT / "examples/notebook/tour.ipynb")!r}, 4)
        for text in "%ktune_mpi cluster -n 1", "%px print(len(globals().get('heights', [])))":
            notebook.cells.append(nbformat.v4.new_code_cell(text))
        print(nbformat.writes(nbclient.execute(notebook, timeout=120)))
    """)
    outputs = [cell.get("outputs", []) for cell in json.loads(ran.stdout)["cells"]]

    def shown(kind, cells=outputs):
        parts = (each.get("data", each).get(kind) for cell in cells for each in cell)
        return ["".join(part) for part in parts if part]

    assert "True" in shown("text/plain")
    assert any(text.endswith(", tuned>") for text in shown("text/plain"))
    devices, tuning = (ElementTree.fromstring(f"<div>{html}</div>") for html in shown("text/html"))
    assert "host" in [cell.text for cell in devices.iter("td")]
    assert devices.findall(".//{*}rect")
    assert len(tuning.findall(".//tbody/tr")) == len(tuning.findall(".//{*}rect")) == 6
    for rank in 0, 1:
        assert f"rank {rank} of 2: 3.141593" in "".join(shown("text/plain"))
    assert shown("text/plain", outputs[-1:]) == ["[stdout:0] 0\n"], "one engine, and a new one"
    assert outputs[-2] == []
    assert "INFO" in (box.path / "tour.log").read_text()
    assert "Traceback" not in ran.stderr
    wait_until(lambda: not processes_in(box.path))


@pytest.fixture
def ipython(box, python):
    """Runs cells in one shell, and gives what each printed. It must exit cleanly."""

    def run(*cells):
        ran = python(f"""
            import os, sys
            from IPython.core.interactiveshell import InteractiveShell
            sys.stderr = sys.stdout
            shell = InteractiveShell.instance(colors="nocolor")
            shell.run_cell("%load_ext ktune\\nimport array, ktune").raise_error()
            for cell in {cells!r}:
                print("\\0", end="")
                shell.run_cell(cell)
        """)
        assert ran.stderr == ""
        assert processes_in(box.path) == []
        return ran.stdout.split("\0")[1:]

    return run


FILL = "%%ktune_kernel fill --language c --options space {}\nvoid fill(int* x) {{ x[0] = 7; }}"
SPACE = "space = {'tune': {'WAY': [1]}}; x = array.array('i', [0])"


def test_sessions(box, ipython):
    printed = ipython(
        SPACE,
        "%ktune_session plain\nfirst = plain\n%ktune_session plain",
        "%ktune_session plain --no-cache\nprint(plain is first)",
        FILL.format(""),
        "fill.tune(1, x); print(fill.plan(1).tuned, plain.stats().compiled)",
        "%ktune_session untuned --no-autotuning",
        FILL.format(""),
        "print(fill.plan(1).tuned, untuned.stats().compiled)",
        "ktune.Device.set_blocking = lambda device, on: print(device.id, on)",
        "%ktune_session uncached --no-cache --blocking\n%ktune_session plain",
        FILL.format("--session uncached"),
        "print(fill.plan(1).tuned, uncached.stats().compiled)",
    )
    assert printed[1] == ""
    assert re.fullmatch("plain is kept .* `del plain` first.\nTrue\n", printed[2])
    assert [printed[i] for i in (4, 7, 11)] == ["True 1\n", "False 0\n", "False 1\n"]
    assert printed[9] == printed[10] == "host True\n"


def test_the_session_outlives_errors_and_faults(ipython):
    printed = ipython(
        SPACE + "\n%ktune_session session",
        "%%ktune_kernel bad --language c\nvoid bad(void) {\n  nonsense;\n}",
        "%%ktune_kernel faulty --language c++ --entry k\nvoid k() { throw 1; }",
        "faulty.launch(1)",
        "1 / 0",
        "%ktune_session 2nd",
        "%ktune_mpi cluster -n 0",
        FILL.format("--session nowhere"),
        FILL.format(""),
        "fill.launch(1, x); print(x[0])",
        # What a GPU does once its context is lost.
        "def fail(_): raise ktune.DeviceError('illegal address')\nktune.Device.synchronize = fail",
        "fill.device.synchronize()",
        "raise RuntimeError('CUDA error: an illegal memory access was encountered')",
        "%reload_ext ktune",
        "faulty.launch(1)",
        "%%ktune_kernel other --device host\n__global__ void twice() {}",
    )
    assert "give --entry" in printed[-1]
    assert "Traceback" not in printed[-1]
    assert re.search(":3:.*nonsense", printed[1])
    assert "Traceback" not in printed[1]
    assert "DeviceError" in printed[3]
    assert "the device still works" in printed[3]
    assert "ktune:" not in printed[4]
    assert "'2nd' cannot be the name" in printed[5]
    assert "usage: %ktune_mpi" in printed[6]
    assert "there is no Session called nowhere" in printed[7]
    assert printed[9] == "7\n"
    for text in printed[11], printed[12], printed[14]:
        assert len(re.findall("faulted on host, .* restart Python", text)) == 1


def test_logging(box, ipython):
    printed = ipython(
        SPACE + "\n%ktune_logging\n%ktune_logging --file 'my log.txt'",
        FILL.format(""),
        "%ktune_logging --file missing/log.txt",
        "%ktune_logging --level off --file other.txt --file-level info",
        FILL.format("") + "// changed",
    )
    assert printed[1].count("INFO: compil") == 1
    assert "DEBUG" not in printed[1]
    assert "cannot write missing/log.txt" in printed[2]
    assert printed[4] == ""
    first, second = ((box.path / name).read_text() for name in ("my log.txt", "other.txt"))
    assert "DEBUG" in first and "DEBUG" not in second
    assert first.count("INFO: compil") == second.count("INFO: compil") == 1


def test_engines_that_cannot_start(box, ipython):
    for name in "ipyparallel", "mpi4py":
        pytest.importorskip(name)
    box.write("bin/mpiexec", "#!/bin/sh\necho not enough slots; exit 1").chmod(0o755)
    box.env["PATH"] = f"{box.path}/bin:{box.env['PATH']}"
    (printed,) = ipython("%ktune_mpi cluster -n 2")
    assert "2 MPI engines did not start" in printed
    assert "not enough slots" in printed
