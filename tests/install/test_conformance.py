"""ktune-conformance finds faults, and says what is wrong with its own command line."""

import re
import shutil

import pytest

from sandbox import BUILD, ROOT

CONFORMANCE = BUILD / "bin/ktune-conformance"
PLUGIN = "./ktune-95-example.so"


def build_example(box, *edits):
    example = shutil.copytree(ROOT / "examples/plugin", box.path / "example")
    for name, right, wrong in edits:
        text = (example / name).read_text()
        assert text.count(right) == 1
        (example / name).write_text(text.replace(right, wrong))
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/include"]
    box.run("cc", *flags, *example.glob("*.c"), "-o", PLUGIN)


def test_each_fault_in_a_plugin_fails_its_own_check(box):
    faults = {
        "ReadsAndWritesAtOffsets": ("device.c", "(char*)from + offset", "from"),
        "RefusesADeviceBeyondTheLast": ("device.c", "index != 0", "index > 1"),
        "TimesALaunchThatRunsOnce": (
            "device.c",
            "*milliseconds =",
            "launch(function, what); *milliseconds =",
        ),
        "NamesAWrongOption": ("compiler.c", "i < request->option_count", "i < 0"),
        "TakesNoIncludeFolderFromTheEnvironment": ("plugin.c", '"CPATH",', ""),
    }
    build_example(box, *faults.values())
    chosen = ":".join(f"*.{name}*" for name in [*faults, "RunsEachStreamInOrder"])
    output = box.run(CONFORMANCE, PLUGIN, f"--gtest_filter={chosen}", status=1).stdout
    assert set(re.findall(r"\[ +FAILED +\] \w+\.(\w+)", output)) == set(faults)
    assert "[  PASSED  ] 1 test" in output

    assert "vax" in box.run(CONFORMANCE, PLUGIN, "--target=example:vax", status=2).stderr


def test_a_table_that_cannot_be_used_is_named(box):
    build_example(box, ("plugin.c", ".struct_size = sizeof table,", ""))
    assert "struct_size" in box.run(CONFORMANCE, PLUGIN, status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["--help"], 0, "Usage: ktune-conformance PLUGIN.so"),
        ([], 2, "missing PLUGIN.so"),
        (["absent.so"], 2, "there is no file absent.so"),
        (["text.so", "--tagret=a"], 2, "unexpected argument '--tagret=a'"),
        (["text.so"], 1, "text.so: file too short"),
    ],
)
def test_usage(box, arguments, status, says):
    box.write("text.so", "no library")
    done = box.run(CONFORMANCE, *arguments, status=status)
    assert says in (done.stderr if status else done.stdout)
