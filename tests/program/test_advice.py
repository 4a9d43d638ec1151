"""From stored launches, which the host replays, to advice."""

import sys

import pytest
from wasteful import TWICE, X, remarks, replacements, source, twice

from program_kit import Launch, Memory, advise, capture, captures, follow


@pytest.mark.parametrize(
    ("host", "changed"),
    [
        ("twice<<<(n + 255) / 256, 256>>>(b, a, n);", "twice<<<(n + 63) / 64, 64>>>(b, a, n);"),
        ("const unsigned t = 256U; twice<<<up(n, t), t>>>(b, a, n);", "t = 64U;"),
        ("dim3 g, t; t.x = 0x100; g.x = ceil(n / (float)t.x); twice<<<g, t>>>(b, a, n);", "= 64;"),
        ("#define GO(k) k<<<(n + 255) / 256, 256>>>(b, a, n)\n    GO(twice);", "63) / 64, 64>>>"),
        ("int t = 256; cudaLaunchKernel((void*)twice, up(n, t), t, 0, 0, 0);", "int t = 64;"),
    ],
)
def test_the_block_is_changed_wherever_it_is_written(box, host, changed):
    up = "    template <class T> T up(int a, T b) { return a / b + (a % b != 0); }"
    main = f"    void run(float* b, float* a, int n) {{\n    {host}\n    }}"
    source(box, TWICE.format(name="twice", slow="blockDim.x != 64"), up, main)
    assert capture(box, twice(n=4000))["twice"]["source"] == "src/app.cu:4"
    advice = advise(box)["twice"]
    assert advice["gain"] > 3 and remarks(advice) == []
    [line] = replacements(advice)
    assert changed in line

    # The program that has followed the advice has nothing more to gain.
    follow(box, advice)
    (box.path / captures(box)[0]).unlink()
    assert capture(box, twice(grid=63, block=64, n=4000))["twice"]["notes"] == []


def test_the_manifest_takes_the_winner_at_other_sizes_and_is_never_overwritten(box):
    main = "    void run(float* b, float* a, int n) { twice<<<(n + T - 1) / T, T>>>(b, a, n); }"
    source(box, TWICE.format(name="twice", slow="T != 128"), main, head="    #define T 256")
    capture(box, twice())
    assert replacements(advise(box, "-o", "src/ktune.toml")["twice"]) == ["#define T 128"]
    ran = box.json("run", "src", "--size", "n=1000")
    assert (ran["tuned"], ran["block"], ran["grid"]) == (True, [128], [8])

    manifest = box.path / "src/ktune.toml"
    widened = manifest.read_text().replace("T = [", "T = [96, ")
    manifest.write_text(widened)
    assert 96 in [each["config"]["T"] for each in box.json("tune", "src")["results"][0]["trials"]]
    refused = box.ktune("tune", *captures(box), "-o", "src/ktune.toml", status=2)
    assert "exists already" in refused.stderr and manifest.read_text() == widened


def test_a_grid_that_the_source_hides_is_found_by_trying(box):
    main = """
    int blocks_for(int n);
    void run(float* b, float* a, int n) { twice<<<blocks_for(n), 256>>>(b, a, n); }"""
    source(box, TWICE.format(name="twice", slow="blockDim.x != 128"), main)
    capture(box, twice())
    advice = advise(box)["twice"]
    assert "blocks_for(n), 128>>>" in replacements(advice)[0]
    assert remarks(advice) == [
        "see that its grid becomes (n + 128 - 1) / 128, with n as the kernel gets it. That is 32 "
        "in place of 16 in the captured launch"
    ]


SUMS = """
    #define WIDTH 4
    constexpr int UNROLL = 2;
    #define ROOM 64
    template <class T, int BLOCK>
    __global__ void sums(T* out, const T* in, int rounds) {
      const int INNER = 2;
      __shared__ T spare[ROOM];
      const int i = blockIdx.x * BLOCK + threadIdx.x;
      T sum = in[blockIdx.x * WIDTH] + waste(in[i], UNROLL != 4 || BLOCK != 128);
    #pragma unroll UNROLL
      for (int k = 0; k < rounds; ++k) sum += in[i];
    #pragma unroll INNER
      for (int k = 0; k < rounds; ++k) sum += 1;
      out[i] = sum;
    }
    void run(float* b, float* a, int n) {
      constexpr int threads = 64;
      sums<float, threads><<<n / threads, threads>>>(b, a, 3);
    }
"""


def test_unroll_factors_are_tuned_and_a_constant_that_changes_results_is_dropped(box):
    source(box, SUMS.replace("blockIdx.x * WIDTH", "blockIdx.x * WIDTH * 0 + WIDTH"))
    launch = Launch("sums<float, 64>", (64,), (64,), (Memory(0 * X, 3 * X + 7), Memory(X), 3))
    notes = "\n".join(capture(box, launch)["sums<float, 64>"]["notes"])
    assert "WIDTH changes the results, and stays 4" in notes
    assert "INNER is left alone" in notes and "ROOM" not in notes
    advice = advise(box)["sums<float, 64>"]
    assert replacements(advice) == ["constexpr int UNROLL = 4;", "constexpr int threads = 128;"]
    assert "range_x % 128 == 0" in advice["scope"]


def test_a_tile_must_go_with_its_block_though_the_data_does_not_show_it(box):
    kernel = """
    #define TILE 64
    __global__ void mark(float* out, const float* in, int n) {
      const int i = blockIdx.x * TILE + threadIdx.x;
      if (i < n && in[i] == 1) out[i] = 5;
      if (i < n && waste(in[i], TILE != 128)) out[i] = 0;
    }
    void run(float* b, float* a, int n, int blocks, int threads) {
      mark<<<blocks, threads>>>(b, a, n);
    }"""
    source(box, kernel)
    capture(box, Launch("mark", (64,), (64,), (Memory(0 * X, 5 * (X == 1)), Memory(X), 4096)))
    advice = advise(box)["mark"]
    assert advice["config"] == {"TILE": 128, "block_size_x": 128}
    assert "give this launch alone a block of 128, and change nothing for other code" in remarks(
        advice
    )


def shared_tile(box, first, second):
    main = """
    void run(float* b, float* a, int n) {
      const int blocks = (n + T - 1) / T;
      first<<<blocks, T>>>(b, a, n);
      second<<<blocks, T>>>(b, a, n);
    }"""
    kernels = TWICE.format(name="first", slow=first), TWICE.format(name="second", slow=second)
    source(box, *kernels, main, head="    #define T 256")


def test_a_shared_constant_gets_the_value_that_is_best_for_all(box):
    shared_tile(box, "T > 128", "T != 64 && T != 512")
    kernels = capture(box, twice("first"), twice("second", summary={"time_ms": 0.025}))
    assert kernels["second"]["share"] < 0.03 and kernels["second"]["capture"]
    advice = advise(box)
    assert advice["first"]["config"] == advice["second"]["config"]
    assert advice["first"]["config"]["T"] <= 128
    shared = advice["first"]["shared_with"]
    assert [(each["file"], each["line"]) for each in shared] == [
        ("src/app.cu", line) for line in (17, 18, 19)
    ]


def test_a_constant_stays_if_a_kernel_that_uses_it_is_unchecked(box):
    shared_tile(box, "T != 128", "T == 0")
    capture(box, twice("first"))
    report = box.json("tune", *captures(box))
    [advice] = report["advice"]
    assert report["results"][0]["best"]["config"] == {"T": 128}
    assert advice["changes"] == [] and advice["gain"] == 1
    assert "second at src/app.cu:19 uses T too" in advice["notes"][0]


def test_a_launch_gets_its_own_block_if_others_share_the_value(box):
    shared_tile(box, "blockDim.x != 128", "false")
    capture(box, twice("first"))
    advice = advise(box)["first"]
    assert replacements(advice) == []
    assert remarks(advice)[0].startswith("give this launch alone a block of 128")


def test_python_gets_the_advice(box):
    pytest.importorskip("ktune")
    shared_tile(box, "T != 128", "T != 128")
    capture(box, twice("first"), twice("second"))
    script = f"""
    import ktune
    advice = ktune.tune({captures(box)}).advice[0]
    print(advice.config, advice.changes[0].replacement, advice.shared_with[0].line)
    """
    said = box.run(sys.executable, box.write("app.py", script)).stdout
    assert said == "{'T': 128} #define T 128 17\n"


def test_a_header_constant_is_followed_into_other_files(box):
    box.write("src/tile.h", "#define T 256\n#define PADDED(n) ((n) + T)\n")
    says = '#include "tile.h"\nvoid say() {\n  printf("%d", T);\n}\n'
    box.write("src/main.cpp", says)
    main = "    void run(float* b, float* a, int n) { twice<<<(n + T - 1) / T, T>>>(b, a, n); }"
    source(box, TWICE.format(name="twice", slow="T != 128"), main, head='    #include "tile.h"')
    capture(box, twice())
    advice = advise(box)["twice"]
    assert [(each["file"], each["line"]) for each in advice["changes"]] == [("src/tile.h", 1)]
    assert ("src/main.cpp", 3) in [(each["file"], each["line"]) for each in advice["shared_with"]]

    box.write("src/main.cpp", says + "int room = PADDED(9);\n")
    capture(box, twice())
    advice = advise(box)["twice"]
    assert replacements(advice) == [] and "nothing that src/main.cpp:5 uses" in remarks(advice)[0]

    box.write("src/more.cu", '#include "tile.h"\n__global__ void k(int* x) { *x = T; }\n')
    capture(box, twice())
    advice = advise(box)["twice"]
    assert advice["changes"] == [] and "src/more.cu:2" in advice["notes"][0]


def split_program(box, head, other_head):
    kernel = TWICE.format(name="twice", slow="T != 128").replace("blockDim.x", "T")
    source(box, kernel, head=head)
    main = f"""
    {other_head}
    __global__ void twice(float*, const float*, int);
    void run(float* b, float* a, int n) {{ twice<<<(n + T - 1) / T, T>>>(b, a, n); }}"""
    box.write("src/main.cu", main)
    capture(box, twice())
    return advise(box)["twice"]


def test_a_launch_is_read_in_another_file_than_its_kernel(box):
    box.write("src/tile.h", "#pragma once\nconstexpr int T = 256;\n")
    advice = split_program(box, '    #include "tile.h"', '#include "tile.h"')
    assert (replacements(advice), remarks(advice)) == (["constexpr int T = 128;"], [])
    assert [(each["file"], each["line"]) for each in advice["shared_with"]] == [("src/main.cu", 3)]

    box.write("src/tile.h", "#pragma once\n\nconstexpr int T = 256;\n")
    assert "src/tile.h has been edited" in advise(box)["twice"]["notes"][0]


@pytest.mark.parametrize("constant", ["#define T 256", "const int T = 256;"])
def test_a_constant_that_each_file_has_for_itself_is_not_changed_in_one(box, constant):
    advice = split_program(box, "    " + constant, constant)
    assert advice["changes"] == [] and "with T at 128" in advice["notes"][0]


def test_no_advice_is_given_that_another_launch_of_the_program_would_not_bear(box):
    main = "    void run(float* b, float* a, int n) { twice<<<n / 256, 256>>>(b, a, n); }"
    source(box, TWICE.format(name="twice", slow="blockDim.x != 512"), main)
    capture(box, twice())
    advice = advise(box)["twice"]
    assert advice["config"] == {"block_size_x": 512} and "n % 512 == 0" in advice["scope"]

    launch = twice()
    launch.others = [((3,), (*launch.arguments[:2], 768))]
    capture(box, launch)
    advice = advise(box)["twice"]
    assert advice["config"]["block_size_x"] <= 256
    assert "the program has others" in advice["notes"][0]


def test_an_argument_and_shared_memory_follow_the_block(box):
    kernel = """
    __global__ void flip(float* out, const float* in, int width) {
      extern __shared__ float row[];
      const int i = blockIdx.x * width + threadIdx.x;
      row[threadIdx.x] = in[i] + waste(in[i], width != 512);
      __syncthreads();
      out[blockIdx.x * width + width - 1 - threadIdx.x] = row[width - 1 - threadIdx.x];
    }
    void run(float* b, float* a, int n) {
      flip<<<n / WIDTH, WIDTH, WIDTH * sizeof(float)>>>(b, a, WIDTH);
    }"""
    source(box, kernel)
    launch = Launch("flip", (16,), (256,), (Memory(0 * X, X), Memory(X), 256), shared_bytes=1024)
    capture(box, launch, options=["-DWIDTH=256", "-o", "ktune.toml"])
    manifest = (box.path / "ktune.toml").read_text()
    assert 'shared = "WIDTH * 4"' in manifest and 'width = "WIDTH"' in manifest
    assert remarks(advise(box)["flip"]) == ["build with -DWIDTH=512"]


def test_the_advice_reads_as_text(box):
    main = "    void run(float* b, float* a, int n) { twice<<<(n + T - 1) / T, T>>>(b, a, n); }"
    source(box, TWICE.format(name="twice", slow="T != 128"), main, head="    #define T 256 // µ")
    path = box.path / "src/app.cu"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    capture(box, twice())
    said = box.ktune("tune", *captures(box)).stdout
    assert "  src/app.cu:2\n    - #define T 256 // µ\n    + #define T 128 // µ\n" in said
    assert "Host code that shares these values:\n    src/app.cu:9: void run" in said
