"""Users' text stays text in SQL, HTML, CSV, macros and compilers' options."""

import csv
import json
from html.parser import HTMLParser

import pytest

NAME = "-a'b\"c<i>,$(touch x)`touch y`%_;--"
VALUES = [7, "=1+1", "+x", "-O3", "@x", "# x", "'=x", "'c'", '<i>,"q"', "1,024", "", -3, -0.5]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_names_values_and_logs_come_through_every_export(box):
    source = f"{NAME}.c"
    box.write(source, '#if BAD\n#error =<script>"a",b\n#endif\nvoid f(int* x) { *x = 1; }')
    manifest = f"""
        [kernel.{json.dumps(NAME)}]
        source = {json.dumps(source)}
        entry = "f"
        tune = {{ V = {json.dumps(VALUES)}, BAD = [0, 1] }}
        where = ["BAD == (V != 7)"]
        args = {{ x = {{ count = 1 }} }}
    """
    box.write("ktune.toml", manifest)
    (result,) = box.json("tune", ".", "--output", "out.csv")["results"]
    assert result["kernel"] == NAME and len(result["trials"]) == len(VALUES)

    with (box.path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    formulas = {cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))}
    assert formulas == {"-3", "-0.5"}
    keys = ["config", "time_ms", "status", "reason"]
    replayed = box.json("replay", "out.csv", "--strategy", "exhaustive")["trials"]
    assert [[t.get(key) for key in keys] for t in replayed] == [
        [t.get(key) for key in keys] for t in result["trials"]
    ]

    box.ktune("report", ".", "-o", "out.html")
    html = (box.path / "out.html").read_text()
    page = Page(html)
    assert "script" not in page.tags and "<i>," not in html
    assert source in page.text and '=<script>"a",b' in page.text and '<i>,"q"' in page.text
    assert not {"x", "y"} & {path.name for path in box.path.rglob("*")}

    model = "GPU'); DROP TABLE records; -- <b>\n100%"
    box.ktune("cache", "export", "all.json")
    document = json.loads((box.path / "all.json").read_text())
    document["records"].append(document["records"][0] | {"model": model})
    box.write("more.json", json.dumps(document).encode("utf-16"))
    box.ktune("cache", "import", "more.json")
    box.ktune("cache", "export", "some.json", f"--kernel={NAME}", "--device", "'); drop table")
    (record,) = json.loads((box.path / "some.json").read_text())["records"]
    assert (record["kernel"], record["model"]) == (NAME, model)
    for wild in ["--kernel=%", "--kernel=' OR 1=1 --", "--device=G_U", "--device=G%U"]:
        box.ktune("cache", "export", "none.json", wild, status=2)


def built(box, keys, *arguments):
    box.write("f.c", "void f(int* x) {}")
    box.write("ktune.toml", f'[kernel.f]\nsource = "f.c"\n{keys}'.encode())
    return box.json("build", ".", *arguments, status=None)


@pytest.mark.parametrize("value", ["1\n#error", "1\r#error", "1\\", "1\\ ", "??/", "/*", 'R"('])
def test_a_macro_cannot_reach_into_the_next_line(box, value):
    text = json.dumps(value)
    routes = [f"defines.V = {text}", f"tune.V = [{text}]", f"tune.V = [1]\ndefault.V = {text}"]
    if value.isprintable():
        routes.append(f"options.host = [{json.dumps('-DV=' + value)}]")
    for keys in routes:
        assert "the value of V" in built(box, keys)["error"]
    assert "the value of V" in json.dumps(built(box, "", f"-DV={value}"))


def test_what_only_looks_open_in_a_macro_is_passed_on(box):
    checks = 'sizeof A == 4 && B == 2 && F(1, 2) == 3 && sizeof C == 13 && D == 5, ""'
    box.write("f.c", f"_Static_assert({checks});\nvoid f(int* x) {{}}")
    manifest = """
        defines = { A = '"a/*"', B = "2 /* two */", "F(a, b)" = "a + b", C = '"$(id) `id` ;"' }
        options.host = '''-O1
            -D D=5'''
        kernel.f.source = "f.c"
    """
    box.write("ktune.toml", manifest)
    assert box.json("build", ".")["compiled"] == 1


@pytest.mark.parametrize(
    "option",
    [
        *["@flags", "-Btools", "-fplugin=x.so", "-specs=x", "-Wl,-T,x", "-wrapper x", "-MFx"],
        *["-Xclang -load", "-fpass-plugin=x.so", "--config x", "-ivfsoverlay x"],
        *["-w\t-Ix", "-w\v-include x", '"-Ix"', "\\-Ix"],
    ],
)
def test_an_option_that_reaches_for_files_is_refused_for_every_compiler(box, option):
    text = json.dumps(option)
    for keys in [f"options.opencl = [{text}]", f"tune.compiler_options = [{text}]"]:
        error = built(box, keys)["error"]
        assert "ktune.toml:3: the option" in error and "is refused" in error
