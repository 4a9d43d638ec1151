"""The ways to install that are too slow for every run. scripts/check-install runs them.

FetchContent and pip clone this repository's HEAD, so they do not see what is not committed.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from installing import (
    APP,
    LONG,
    PYTHON_APP,
    bootstrap,
    build_and_tune,
    enter,
    follow,
    launch,
    snippets,
    write_kernels,
)

from sandbox import BUILD, ROOT


@pytest.fixture
def commit(box):
    # pip and ccache keep their settings there.
    box.env["HOME"] = os.environ["HOME"]
    return box.run("git", "-C", ROOT, "rev-parse", "HEAD").stdout.strip()


def test_fetch_content(box, commit):
    more = """
        ktune_add_bundle(bundle SOURCES kernels TARGETS host:x86-64 DESTINATION share/app)
        foreach(name CMAKE_BUILD_TYPE CMAKE_CXX_STANDARD CMAKE_RUNTIME_OUTPUT_DIRECTORY
            Boost_USE_STATIC_LIBS MPI_CXX_COMPILE_DEFINITIONS GTest_DIR CPACK_GENERATOR)
          if(${name})
            message(FATAL_ERROR "ktune has set ${name}")
          endif()
        endforeach()
    """
    box.write("CMakeLists.txt", snippets("install.md", "FetchContent", "cmake")[0] + more)
    box.write("main.cpp", APP)
    write_kernels(box)
    # On Debian, this prefix puts the library in the multiarch folder.
    options = [
        "-DCMAKE_INSTALL_PREFIX=/usr",
        "-DCMAKE_UNITY_BUILD=ON",
        "-DCMAKE_UNITY_BUILD_BATCH_SIZE=20",
    ]
    source = [f"-DKTUNE_URL={ROOT.as_uri()}", f"-DKTUNE_TAG={commit}"]
    box.run("cmake", "-S.", "-Bmy build", *options, *source)
    assert not (box.path / "my build/compile_commands.json").exists()

    box.run("cmake", "--build", "my build", "--target", "app", timeout=LONG)
    assert box.run("my build/app", env={"KTUNE_CACHE": "off"}).stdout == "6 default 1\n"
    box.run("cmake", "--build", "my build", "--target", "bundle", timeout=LONG)
    box.run("cmake", "--build", "my build", timeout=LONG)
    box.run("cmake", "--install", "my build", env={"DESTDIR": box.path / "root"})
    shutil.rmtree(box.path / "my build")

    usr = box.path / "root/usr"
    assert all(Path(path).is_relative_to(usr) for path in build_and_tune(box, usr / "bin/ktune"))
    launch(box, usr / "bin/app")
    bundled = {"KTUNE_CACHE": "off", "KTUNE_BUNDLES": usr / "share/app/bundle.ktune"}
    assert box.run(usr / "bin/app", env=bundled).stdout == "6 default 0\n"
    (found,) = usr.rglob("ktune.pc")
    include = box.run("pkg-config", "--variable=includedir", found).stdout.strip()
    assert Path(include).resolve() == usr / "include"


def test_a_parent_with_its_own_folders_and_configurations_does_not_scatter_the_parts(box):
    parent = f"""
        cmake_minimum_required(VERSION 3.25)
        project(app CXX)
        set(CMAKE_DEBUG_POSTFIX d CACHE STRING "")
        set(CMAKE_LIBRARY_OUTPUT_DIRECTORY_DEBUG elsewhere)
        add_subdirectory("{ROOT}" k EXCLUDE_FROM_ALL)
        foreach(part ktune ktune_cli ktune_worker ktune_plugin_host)
          string(APPEND files "$<TARGET_FILE:${{part}}>\\n")
        endforeach()
        file(GENERATE OUTPUT $<CONFIG>.txt CONTENT "${{files}}")
    """
    box.write("CMakeLists.txt", parent)
    box.run("cmake", "-S.", "-Bbuild", "-GNinja Multi-Config")
    files = (box.path / "build/Debug.txt").read_text().replace(f"{box.path}/build/k/Debug/", "")
    library, *others = files.splitlines()
    assert library.startswith("lib/libktune.so.")
    assert others == ["bin/ktune", "lib/ktune/ktune-worker", "lib/ktune/plugins/ktune-90-host.so"]
    box.run("cmake", "--build", "build", "--target", "ktune_cli", "--", "-n")


@pytest.mark.parametrize("route", ["git", "wheel"])
def test_pip(box, commit, route):
    box.run(sys.executable, "-m", "venv", "venv")
    box.env["PATH"] = f"{box.path}/venv/bin:{os.environ['PATH']}"
    if route == "git":
        follow(box, "pip from source", env={"url": f"{ROOT.as_uri()}@{commit}"}, timeout=LONG)
    else:
        # By way of an sdist, which must then lack nothing.
        box.run("git", "clone", "--quiet", ROOT, "clone")
        script = "from scikit_build_core.build import build_sdist; build_sdist('..')"
        box.run(sys.executable, "-c", script, cwd=box.path / "clone")
        (sdist,) = box.path.glob("ktune-*.tar.gz")
        box.run("tar", "-xf", sdist, "--one-top-level=source", "--strip-components=1")
        follow(box, "pip from source", block=1, cwd=box.path / "source", timeout=LONG)
        shutil.rmtree(box.path / "source")
    assert all(
        Path(path).is_relative_to(box.path / "venv") for path in build_and_tune(box, "ktune")
    )
    launch(box, "python", box.write("app.py", PYTHON_APP))


def test_the_deb_on_a_minimal_system(box):
    """With only what it depends on, so no OpenCL, MPI or vendor's library."""
    system = box.path / "system"
    bootstrap(box, system)
    box.run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", system / "job")
    inside = enter(box, system)
    box.run(
        *inside, "sh", "-c", snippets("install.md", "The Debian package", "sh")[0], timeout=LONG
    )
    build_and_tune(box, *inside, "ktune")
    box.write("main.cpp", APP)
    box.run(*inside, "c++", "-std=c++20", "main.cpp", "-lktune", "-o", "app")
    launch(box, *inside, "./app")

    # Sources in every language, with system headers and OpenMP.
    shutil.copytree(ROOT / "kernels", box.path / "all")
    report = json.loads(box.run(*inside, "ktune", "build", "all", "--json", timeout=LONG).stdout)
    portable = [result for result in report["results"] if "gemm" not in result["source"]]
    assert {result["status"] for result in portable} == {"compiled"}
    box.run(*inside, "apt-get", "purge", "-y", "ktune")
    assert not list(system.glob("usr/**/*ktune*"))
