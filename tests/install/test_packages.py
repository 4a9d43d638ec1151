"""What CPack makes, used as docs/install.md and docs/plugins.md say."""

import json
import os
import re
from pathlib import Path

import pytest
from installing import APP, build_and_tune, follow, launch, require, snippets

from sandbox import BUILD


def pack(box, generator):
    if not (BUILD / "CPackConfig.cmake").exists():
        pytest.skip("KTUNE_BUILD is not a build tree")
    box.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", box.path)


def test_the_tarball_serves_the_command_programs_and_a_plugin_after_a_move(box):
    """One test, since packing is most of its cost."""
    require("pkg-config")
    pack(box, "TGZ")
    follow(box, "The tarball", env={"prefix": "first"})
    prefix = (box.path / "first").rename(box.path / "moved here")
    box.env |= {"prefix": prefix, "PATH": f"{prefix}/bin:{os.environ['PATH']}"}
    plugins = build_and_tune(box, "ktune")
    assert {Path(path).parent for path in plugins} == {prefix / "lib/ktune/plugins"}
    for file in prefix.glob("lib/**/*"):
        if file.suffix in (".cmake", ".pc"):
            assert str(BUILD) not in file.read_text()

    box.write("main.cpp", APP)
    follow(box, "pkg-config")
    launch(box, "./app")
    box.write("CMakeLists.txt", snippets("install.md", "find_package", "cmake")[0])
    follow(box, "find_package")
    launch(box, "build/app")

    assert "LANES=" in follow(box, "Writing a plugin", "plugins.md").stdout
    assert [record["target"].split(":")[0] for record in box.json("show")["records"]].count(
        "example"
    ) == 1
    box.run("cmake", "--install", "plugin/build")
    checks = json.loads(box.run("ktune", "doctor", "--json", status=None).stdout)["checks"]
    assert {each["status"] for each in checks if "example" in each["subject"]} == {"ok"}
    ran = box.run("ktune", "run", "plugin/kernels", "--device", "example", "--json")
    assert (
        json.loads(ran.stdout).items()
        >= {"device": "example", "tuned": True, "compiled": 0}.items()
    )

    checked = follow(box, "Checking it", "plugins.md", cwd=box.path / "plugin").stdout
    passed = re.findall(r"\[ +OK \] (\w+)\.", checked)
    assert set(passed) == {"Table", "Compiler", "Language", "Options", "Runtime", "PlainFunction"}
    assert len(passed) >= 27


def test_the_deb_names_what_it_needs_and_holds_what_debian_looks_for(box):
    require("dpkg-shlibdeps")
    pack(box, "DEB")
    (package,) = box.path.glob("ktune_*.deb")
    box.run("dpkg-deb", "--raw-extract", package, "root")
    root = box.path / "root"
    fields = dict(re.findall(r"^(\S+): (.*)", (root / "DEBIAN/control").read_text(), re.MULTILINE))
    for name in [
        "libc6",
        "libstdc++6",
        "libsqlite3-0",
        "libzstd1",
        "libfmt",
        "libclang-cpp",
        "g++",
    ]:
        assert name in fields["Depends"]
    assert not re.search("mpi|cuda|nvidia|hip|opencl|boost|ktune", fields["Depends"])
    assert "ocl-icd-libopencl1" in fields["Recommends"]
    assert ("mpi" in fields["Suggests"]) == (BUILD / "lib/ktune/ktune-mpi.so").exists()
    assert "ldconfig" in (root / "DEBIAN/triggers").read_text()
    _, abi, provider, *_ = (root / "DEBIAN/shlibs").read_text().split()
    assert (root / "usr/lib/libktune.so").readlink().name == f"libktune.so.{abi}"
    assert fields["Provides"].split()[0] == provider

    assert {path.name for path in root.iterdir()} == {"DEBIAN", "usr"}
    assert {path.name for path in root.glob("usr/bin/*")} == {"ktune", "ktune-conformance"}
    for file, command in [
        ("man/man1/ktune.1.gz", ["manual"]),
        ("bash-completion/completions/ktune", ["completion", "bash"]),
        ("zsh/vendor-completions/_ktune", ["completion", "zsh"]),
        ("fish/vendor_completions.d/ktune.fish", ["completion", "fish"]),
    ]:
        assert box.run("zcat", "-f", root / "usr/share" / file).stdout == box.ktune(*command).stdout
    # Minimal images leave out the packages' documents.
    if Path("/usr/share/doc/libxxhash-dev/copyright").exists():
        assert "Yann Collet" in (root / "usr/share/doc/ktune/notices/xxhash.txt").read_text()
    build_and_tune(box, root / "usr/bin/ktune")

    # Debian's /lib is a link to /usr/lib, and CMake looks there first if /bin is first on the PATH.
    (root / "lib").symlink_to("usr/lib")
    text = "cmake_minimum_required(VERSION 3.25)\nproject(app NONE)\nfind_package(ktune REQUIRED)"
    box.write("CMakeLists.txt", text)
    box.run("cmake", "-S.", "-Bbuild", f"-Dktune_DIR={root}/lib/cmake/ktune")
