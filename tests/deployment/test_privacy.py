"""What a bundle tells of the sources and of the machine that made it."""

import ctypes
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from shipping import NO_COMPILERS, constant, contents, only, refusal, serve

from sandbox import NEVER


def unpacked(bundle):
    """All its bytes, and those of each compressed payload."""
    zstd, size = ctypes.CDLL("libzstd.so.1"), ctypes.c_size_t
    zstd.ZSTD_decompress.restype = size
    room = ctypes.create_string_buffer(1 << 22)
    parts = [bundle.read_bytes()]
    with closing(sqlite3.connect(bundle)) as database:
        query = "SELECT payload FROM binaries UNION ALL SELECT payload FROM kernels"
        for (payload,) in database.execute(query):
            length = zstd.ZSTD_decompress(room, size(len(room)), payload, size(len(payload)))
            assert length < len(room)
            parts.append(room[:length])
    return b"\0".join(parts)


def paths_in(data):
    return re.findall(rb"/(?:tmp|usr|opt|home|root|proc|build)/[ -~]*", data)


def test_a_step_ships_neither_paths_nor_its_kernels_text(box):
    box.write("f.c", "void f(int* out) { *out = V; /* SECRET */ }")
    tables = '[kernel.f]\nsource = "f.c"\n[step.f]\nkernels = ["f"]\ntune = { V = [1, 2] }\n'
    box.write("ktune.toml", tables + "buffers = { out = { count = 1 } }")
    box.ktune("build", ".")
    for options, has_text in ([], True), (["--no-sources"], False):
        assert "ktune.toml:f" in box.ktune("cache", "export", "app.ktune", *options).stdout
        data = unpacked(box.path / "app.ktune")
        assert (b"SECRET" in data, paths_in(data)) == (has_text, [])


def test_only_the_headers_that_some_build_reads_are_shipped(box):
    box.write("k/used.h", "#ifndef STEP\n#define STEP 1\n#endif\n#define BASE 3")
    box.write("k/wide.h", "#define WIDE_ONLY")
    box.write("k/own.h", '#include "deeper.h"\n#undef TILE\n#define TILE 8\n#define SECRET_NAME')
    box.write("k/deeper.h", "// SECRET_TEXT")
    start = f"""
        #include "{box.path}/k/used.h"
        #define IS_WIDE (TILE > 1)
        #if IS_WIDE
        #include "wide.h"
        #endif
        #if defined(OWN) && TILE > 0
        #include "own.h"
        #endif
    """
    box.write("k/k.cu", start + constant("k", "BASE + STEP * i"))
    box.write("k/ktune.toml", '[kernel.k]\nsource = "k.cu"\ntune = { TILE = [1, 2] }')
    box.ktune("build", "k")
    box.ktune("cache", "export", "app.ktune")
    data = unpacked(box.path / "app.ktune")
    assert b"WIDE_ONLY" in data and b"SECRET" not in data
    assert paths_in(data) == []
    env = only("app.ktune")
    box.ktune("build", "k", "--check", env=env)
    shutil.rmtree(box.path / "k")
    assert serve(box, "k", env=env | NEVER)["first"] == 3
    assert serve(box, "k", "TILE=2", "STEP=5", env=env)["step"] == 5
    assert re.search("own.h:1.*left out of the bundle", refusal(box, "k", "OWN=1", env=env))


def test_a_header_that_is_left_out_still_decides_the_target(box, needs):
    needs("cuda")
    box.write("own.h", '__device__ void f() { asm("wgmma.fence.sync.aligned;"); }')
    box.write("k.cu", '#ifdef OWN\n#include "own.h"\n#endif\n__global__ void k() {}')
    box.ktune("build", "k.cu", "--target=cuda:sm_90")
    box.ktune("cache", "export", "app.ktune")
    assert contents(box, "app.ktune") == [("k.cu", "cuda:sm_90a")]
    data = unpacked(box.path / "app.ktune")
    assert b"\nwgmma.\n" in data and b"fence" not in data


@pytest.mark.parametrize(
    ("target", "option", "host_code"),
    [
        ("host:x86-64", "-g", ""),
        ("hip:gfx90a", "-g", ""),
        ("cuda:compute_80", "-lineinfo", ""),
        ("cuda:sm_80", "-lineinfo", "int main() { k<<<1, 1>>>(0); }"),
    ],
)
def test_debugging_information_and_logs_tell_nothing(box, needs, target, option, host_code):
    backend = target.partition(":")[0]
    needs(backend)
    source = """
        #include <cuda_fp16.h>
        #warning SECRET_WARNING
        #define SECRET_NAME 1
        __global__ void k(float* x) { x[threadIdx.x] = __half2float(__float2half(x[1])); }
    """
    box.write("k.cu", source + host_code)
    box.write("ktune.toml", f'options = {{ {backend} = ["{option}"] }}')
    box.ktune("build", ".", "--target", target)
    box.ktune("cache", "export", "app.ktune", "--no-sources")
    data = unpacked(box.path / "app.ktune")
    assert b"SECRET" not in data and paths_in(data) == []
    box.ktune("build", ".", "--check", "--target", target, env=only("app.ktune"))


def test_a_binary_that_holds_its_source_is_left_out(box, needs):
    needs("hip")
    box.write("a/k.hip", "// A SECRET in a comment\n__global__ void k(int* x) { *x = 1; }")
    box.write("a/ktune.toml", 'options = { hip = ["-g", "-gdwarf-5", "-gembed-source"] }')
    box.write("plain.hip", "__global__ void plain(int* x) { *x = 1; }")
    box.ktune("build", ".", "--target=hip:gfx90a")
    said = box.ktune("cache", "export", "app.ktune", "--no-sources").stderr
    assert "k.hip for hip:gfx90a is left out" in said
    assert contents(box, "app.ktune") == [("plain.hip", "hip:gfx90a")]


def test_pocls_binaries_are_stripped_and_still_take_new_blocks(pocl, box):
    source = "// SECRET\nkernel void k(global int* out, int n) { out[get_global_id(0)] = 5; }"
    box.write("k.cl", source)
    box.env |= {"KTUNE_DEVICE": pocl, "POCL_CACHE_DIR": box.path / "pocl"}
    box.ktune("build", "k.cl")
    box.ktune("cache", "export", "app.ktune", "--no-sources")
    data = unpacked(box.path / "app.ktune")
    assert b"SECRET" not in data and paths_in(data) == []
    # Bitcode also has the path with seven bits to a character.
    packed = sum(c << 7 * i for i, c in enumerate(bytes(box.path)[:8])).to_bytes(7, "little")
    bits = int.from_bytes(data, "little")
    assert not any(packed in (bits >> n).to_bytes(len(data), "little") for n in range(8))

    box.env |= {"KTUNE_CACHE": box.path / "other/cache.db", "POCL_CACHE_DIR": box.path / "second"}
    box.ktune("cache", "import", "app.ktune")
    assert serve(box, "k", "block_size_x=32")["first"] == 5
    box.ktune("build", "k.cl", "-Dblock_size_x=16")
    no_linker = NO_COMPILERS | NEVER | {"POCL_CACHE_DIR": box.path / "third", "PATH": "/absent"}
    assert not serve(box, "k", env=no_linker)["started_a_process"]


def test_an_embedded_file_is_watched_without_its_path(box):
    data = box.write("table.bin", "1")
    source = f"""
        __asm__(".section .rodata\\ntable: .incbin \\"{data}\\"\\n.text");
        void value(void) {{}}
    """
    box.write("k.c", source)
    box.write("ktune.toml", '[kernel.value]\nsource = "k.c"')
    box.ktune("build", ".")
    box.ktune("cache", "export", "app.ktune", "--no-sources")
    assert paths_in(unpacked(box.path / "app.ktune")) == []
    box.ktune("build", ".", "--check", env=only("app.ktune"))
    data.write_text("2")
    box.ktune("build", ".", "--check", env=only("app.ktune"), status=1)
