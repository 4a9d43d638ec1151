"""Paths, encodings and locales change nothing."""

import codecs
import shutil

import pytest
from cache_kit import expect, kernel, probe, tune

AWKWARD = "a b'c\"d$(e);f&g*?[h]#%41\\i=é,日本:-x"
OPENCL = '#include <n.h>\n#include "é 1.h"\nkernel void value(global double* out) { *out = N + M; }'


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize("device", ["host", "pocl"])
def test_a_path_is_only_a_path(box, request, device, locale):
    folder = box.path / AWKWARD
    if device == "pocl":
        box.env["KTUNE_DEVICE"] = request.getfixturevalue("pocl")
        source = box.write(folder / f"-{AWKWARD}.cl", OPENCL)
    else:
        text = kernel("N + M", '#include <n.h>\n#include "é 1.h"')
        source = box.write(folder / f"-{AWKWARD}.cu", text)
    box.write(folder / "ktune.toml", 'include = ["in clude $ü"]')
    box.write(folder / "in clude $ü/n.h", "#define N 1\n")
    box.write(folder / "é 1.h", "#define M 2\n")
    cache = folder / AWKWARD / "c?mode=ro&x#.db"
    box.env |= {"LC_ALL": locale, "KTUNE_CACHE": cache, "TMPDIR": folder, "HOME": folder}
    assert box.json("build", folder)["results"][0]["status"] == "compiled"
    expect(box, 3, compiled=0, command=source)
    assert cache.stat().st_size > 0
    assert box.json("cache", "list")["entries"][0]["source"] == source.name


def test_path_that_is_not_utf8(box):
    box.write("caf\udce9/k\udce9.cu", kernel(1))
    assert box.json("build", ".")["compiled"] == 1
    assert box.json("build", ".")["cached"] == 1
    assert len(box.json("cache", "list")["entries"]) == 1
    expect(box, 1, compiled=0, command=("named", "value"))


DRESSES = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "latin-1": lambda text: text.encode("latin-1"),
    "no-final-newline": lambda text: text.rstrip("\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
}
FILES = {
    "n.h": "#define N \\\n  1\n// café\n",
    "first.cu": '#include "n.h"\n#define M 20\n// café\n',
    "k.cu": "#define L __LINE__\n// café\n__global__ void value(double* out) {\n"
    "  *out = N + M + 100 * L;\n}\n",
}


@pytest.mark.parametrize("dress", DRESSES)
def test_encodings(box, dress):
    joined = ("joined", "first.cu", "k.cu")
    for name, text in FILES.items():
        box.write(name, DRESSES[dress](text))
    expect(box, 421, compiled=1, command=joined)
    for name, text in FILES.items():
        box.write(name, DRESSES[dress](text + "#error here\n"))
    (message,) = probe(box, joined).answers
    for name, text in FILES.items():
        line = text.count("\n") + 1
        assert f"{name}:{line}:" in message


def test_line_ends_and_byte_order_marks_share_a_key(box):
    for compiled, dress in zip([1, 0, 0], ["bom", "crlf", "no-final-newline"], strict=True):
        box.write("k.cu", DRESSES[dress](kernel(1)))
        expect(box, 1, compiled=compiled)


def test_decimal_comma_locale(box):
    locales = box.path / "locales"
    locales.mkdir()
    if shutil.which("localedef"):
        box.run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "de_DE", status=None)
    if not (locales / "de_DE/LC_NUMERIC").exists():
        pytest.skip("it needs localedef and the sources of de_DE (Debian's locales package)")
    german = {"LOCPATH": locales, "LC_ALL": "de_DE"}
    tune(box)
    box.write("k.cu", kernel("A + B + C"))
    box.write("ktune.toml", "defines = { A = 0.25, B = 10000 }")
    run = ("run", "k.cu", "C=1234.5")
    outcome = probe(box, ("locale", "de_DE"), run, ("export", "de.json"), env=german)
    assert (outcome.answers, outcome.compiled) == ([",", "11234.75", "1"], 1)
    outcome = probe(box, run, ("export", "c.json"))
    assert (outcome.answers, outcome.compiled) == (["11234.75", "1"], 0)
    assert (box.path / "de.json").read_bytes() == (box.path / "c.json").read_bytes()
    assert box.json("cache", "list", env=german) == box.json("cache", "list")
