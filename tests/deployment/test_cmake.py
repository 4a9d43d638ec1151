"""ktune_add_bundle, and the example's Dockerfile."""

import json
import re
import shlex
import shutil

import pytest
from shipping import (
    MANIFEST,
    NO_COMPILERS,
    constant,
    contents,
    install,
    only,
    refusal,
    serve,
    tiles,
    winner,
    write_project,
    write_records,
)

from sandbox import BUILD, ROOT


def configure(box, arguments, *options, **more):
    box.write(
        "my app/CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.25)
        project(app NONE)
        find_package(ktune REQUIRED)
        ktune_add_bundle(app {arguments})
        """,
    )
    command = ["cmake", "-S", "my app", "-B", "my build", f"-Dktune_DIR={BUILD}/lib/cmake/ktune"]
    return box.run(*command, *options, **more)


def build(box, **options):
    done = box.run("cmake", "--build", "my build", **options)
    return done.stdout + done.stderr


def sources(box, bundle):
    return [source for source, _ in contents(box, bundle)]


def test_the_bundle_follows_its_inputs_and_keeps_nothing_stale(shipped, box):
    project = write_project(box, "my app/kernels")
    bundle = box.path / "my build/app.ktune"
    arguments = "SOURCES kernels TARGETS host:x86-64 DESTINATION share/app"
    configure(box, arguments)
    build(box, env={"KTUNE_BUNDLES": shipped.full, "KTUNE_COMPILE": "never"})
    assert bundle.read_bytes() == shipped.full.read_bytes()
    assert not box.cache.exists()

    written = bundle.stat().st_mtime_ns
    build(box)
    assert bundle.stat().st_mtime_ns == written

    box.write(project / "base.h", "#define BASE 20 // Shadows include/base.h.\n")
    box.write(project / "eight.cu", constant("eight", 8))
    assert build(box, env={"KTUNE_LOG": "info"}).count("compiled") == 2
    assert sources(box, bundle) == ["eight.cu", "ramp.cu", "seven.cu"]
    assert serve(box, "ramp", env=only(bundle))["first"] == 20

    (project / "seven.cu").unlink()
    build(box)
    assert sources(box, bundle) == ["eight.cu", "ramp.cu"]
    box.write(project / "eight.cu", "// No kernel is left.\n")
    build(box)
    assert sources(box, bundle) == ["ramp.cu"]

    box.write(project / "ktune.toml", MANIFEST.replace("STEP = 3", "STEP = 4"))
    build(box)
    box.run("cmake", "--install", "my build", "--prefix", "installed")
    assert contents(box, "installed/share/app/app.ktune") == [("ramp.cu", "host:x86-64")]
    assert serve(box, "ramp", env=only("installed/share/app/app.ktune"))["step"] == 4

    box.write(project / "base.h", "#error broken header\n")
    assert "broken header" in build(box, status=None)
    assert not bundle.exists()


def test_records_are_built_and_replaced(shipped, box):
    project = write_project(box, "my app/kernels")
    bundle = box.path / "my build/app.ktune"
    arguments = "SOURCES kernels/ramp.cu TARGETS host:x86-64 RECORDS tuning.json NO_SOURCES"
    configure(box, arguments, "-GNinja")
    # The file is the truth, even where a cache would keep the better-founded record.
    for tile, trials in [(4, 50), (2, 5)]:
        record = winner(tile, trials=trials, target="host:x86-64")
        write_records(box, "my app/tuning.json", shipped.records, record)
        assert "Warning" not in build(box)
        assert tiles(box, bundle) == [1, tile]
        assert serve(box, "ramp", env=only(bundle))["config"] == f"TILE={tile} block_size_x=64"
    assert "has no sources" in refusal(box, "ramp", "STEP=5", env=only(bundle))

    box.write(project / "include/base.h", "#define BASE 20\n")
    assert "No tuning record" in build(box)
    assert tiles(box, bundle) == [1]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("SOURCES kernels", "needs TARGETS"),
        ("TARGETS host:x86-64", "needs SOURCES"),
        ("kernels TARGETS host:x86-64", "unknown arguments: kernels"),
    ],
)
def test_wrong_arguments_stop_the_configuration(box, arguments, says):
    assert says in configure(box, arguments, status=1).stderr


class Stage:
    """A folder that stands for an image's root. It knows the instructions that the example uses."""

    # These need a package mirror or many minutes. KTUNE_BUILD stands for their result.
    SKIPPED = ("scripts/install-packages", "apt-get ", "cmake --preset release")

    def __init__(self, box, name):
        self.box = box
        self.root = box.path / name
        self.root.mkdir()
        self.folder = self.root
        self.env = {}
        self.command = None

    def inside(self, text):
        return re.sub(r"(?<![\w/.])(?=/(src|opt)\b)", str(self.root), text)

    def follow(self, instruction, text, stages):
        if instruction == "WORKDIR":
            self.folder = self.folder / self.inside(text)
            self.folder.mkdir()
        elif instruction == "COPY":
            self.copy(stages, *text.split())
        elif instruction == "RUN":
            self.run(self.inside(text))
        elif instruction == "ENV":
            self.env |= dict(pair.split("=", 1) for pair in shlex.split(self.inside(text)))
        elif instruction == "CMD":
            self.command = json.loads(self.inside(text))
        else:
            assert instruction == "USER", f"{instruction} is not emulated"

    def copy(self, stages, *words):
        if words[0].startswith("--from="):
            source, ignored = stages[words[0].removeprefix("--from=")].inside(words[1]), []
        else:
            source = ROOT / words[0]
            ignored = (ROOT / "examples/deploy/Dockerfile.dockerignore").read_text().split()
        shutil.copytree(
            source,
            self.folder / self.inside(words[-1]),
            symlinks=True,
            dirs_exist_ok=True,
            ignore=lambda folder, _: ignored if str(folder) == str(source) else [],
        )

    def run(self, text):
        if text.startswith("cmake --install build/release --prefix "):
            install(self.box, text.split()[-1])
        elif not text.startswith(self.SKIPPED):
            self.box.run("sh", "-c", text, cwd=self.folder, env=self.env)


def test_the_dockerfile_makes_an_image_that_compiles_nothing(box, needs):
    needs("cuda")
    text = (ROOT / "examples/deploy/Dockerfile").read_text().replace("\\\n", "")
    stages = {}
    for instruction, rest in re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE):
        if instruction == "FROM":
            name = rest.partition(" AS ")[2] or "image"
            stages[name] = stage = Stage(box, name)
        else:
            stage.follow(instruction, rest, stages)
    image = stages.pop("image")
    targets = {target for _, target in contents(box, image.env["KTUNE_BUNDLES"])}
    assert {"cuda:sm_90", "cuda:compute_80", "host:x86-64"} <= targets
    for earlier in stages.values():
        shutil.rmtree(earlier.root)

    bare = dict.fromkeys(box.env) | NO_COMPILERS | image.env
    done = box.run(*image.command, env=bare, cwd=image.root)
    assert done.stderr == ""
    for line in ("wrong samples: 0 ", "binaries: 0 compiled", "compiler libraries loaded: none"):
        assert line in done.stdout
