"""The manifest, and ktune inspect, init and run."""

import pytest

SCALE = """
__global__ void scale(float* out, const float* in, float by, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < width) out[i] = by * in[i];
}
"""
MANIFEST = """\
[kernel.scale]
source = "scale.cu"
sizes = [{ n = 1000 }]
range = ["n"]

[kernel.scale.args]
out = { count = "n" }
in = { count = "n" }
by = 2.0
width = "n"
"""


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("range =", "rnage =", 4, 'no key "rnage" (did you mean "range"?)'),
        ("width =", "wdth =", 10, 'no parameter "wdth" (did you mean "width"?)'),
        ('out = { count = "n"', 'out = { cuont = "n"', 7, 'did you mean "count"'),
        ('in = { count = "n"', 'in = { count = "m"', 8, "uses m"),
        ('in = { count = "n"', 'in = { count = "n +"', 8, "n +"),
        ('in = { count = "n"', 'in = { count = "-n"', 8, "at least 0"),
        ('in = { count = "n" }', "in = 3", 8, "takes a table"),
        ('in = { count = "n"', 'in = { count = "n", compare = "summ"', 8, 'did you mean "sum"'),
        ('in = { count = "n"', 'in = { count = "n", fill = "absent.npy"', 8, "absent.npy"),
        ('in = { count = "n" }', "", 1, "the argument in: `args` lacks it"),
        ('in = { count = "n"', 'in = { count = "n", type = "double"', 8, "no other `type`"),
        ("n = 1000", "n = 3000000000", 10, "does not fit in int"),
        ("by = 2.0", "by = { count = 1 }", 9, "takes a value"),
        ('width = "n"', "width = 1.5", 10, "not a whole number"),
        ('width = "n"', 'width = "2**31"', 10, "does not fit in int"),
        ("by = 2.0", 'where = ["n > 1"]', 9, "Move it up under [kernel.scale]"),
        ('in = { count = "n"', 'in = { count = "n", fill = "random"', 8, "{ min = 0, max = 1 }"),
        ("by = 2.0", "by = 2,0", 9, ""),
        ('"scale.cu"', '"gone.cu"', 2, "gone.cu"),
        ('"scale.cu"', "7", 2, "expected a string"),
        ("sizes =", 'entry = "scael"\nsizes =', 3, 'did you mean "scale"'),
        ("sizes =", 'backends = ["hots"]\nsizes =', 3, 'did you mean "host"'),
        ("sizes =", 'backends = ["cdua:sm_90"]\nsizes =', 3, 'did you mean "cuda"'),
        ("sizes =", 'options = { host = ["-I/usr"] }\nsizes =', 3, "under `include`"),
        ("sizes =", "default = { TILE = 1 }\nsizes =", 3, "not a tuning parameter"),
        ("sizes =", "tune = { block_size_x = [0] }\nsizes =", 3, "positive integer"),
        ("sizes =", 'tune = { cache_config = ["L1"] }\nsizes =', 3, "PREFER_L1"),
    ],
)
def test_a_mistake_names_its_line_and_cause(box, old, new, line, words):
    box.write("k/scale.cu", SCALE)
    box.write("k/ktune.toml", MANIFEST.replace(old, new))
    error = box.ktune("run", "k", "--kernel", "scale", status=2).stderr
    assert f"k/ktune.toml:{line}:" in error and words in error


def test_a_mistake_on_the_command_line_is_named(box):
    box.write("scale.cu", SCALE)
    box.write("ktune.toml", MANIFEST.replace("sizes =", "tune = { ROWS = [1, 2] }\nsizes ="))
    assert 'size n is "1e3"' in box.ktune("run", ".", "--size", "n=1e3", status=2).stderr
    assert "nope: no such folder" in box.ktune("init", "nope", status=2).stderr
    assert 'ROW (did you mean "ROWS"?)' in box.ktune("run", ".", "-DROW=2", status=2).stderr
    assert box.ktune("run", ".", "-DROWS=2", "-DOTHER=1").stderr == ""
    warned = box.ktune("run", ".", env={"KTUNE_PLUGIN_PATH": "scale.cu"}).stderr
    assert "KTUNE_PLUGIN_PATH takes folders, and scale.cu is a file" in warned


def test_a_buffer_beyond_the_devices_memory_is_named(box):
    box.write("scale.cu", SCALE)
    box.write("ktune.toml", MANIFEST.replace('in = { count = "n"', 'in = { count = "2**45"'))
    for command in ["run", "tune"]:
        error = box.ktune(command, ".", status=1).stderr
        assert "ktune.toml:8: the argument in: cannot allocate 128.0 TiB on host" in error


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_run_launches_the_default_however_the_manifest_was_saved(box, encoding):
    box.write("scale.cu", SCALE)
    box.write("ktune.toml", MANIFEST.replace("\n", "\r\n").encode(encoding))
    result = box.json("run", "scale.cu", "--size", "n=5000")
    assert (result["kernel"], result["device"]) == ("scale", "host")
    assert (result["config"], result["grid"]) == ({"block_size_x": 256}, [20])
    assert result["time_ms"] > 0


def test_the_default_follows_the_order_written(box):
    box.write("scale.cu", SCALE)
    keys = """
tune = { ROWS = [2, 1], COLUMNS = [8, 16, 32], TYPE = ["float"] }
where = ["ROWS * COLUMNS == 32"]
block = ["COLUMNS * 4"]
grid = ["n // block_size_x + 1"]
sizes ="""
    box.write("ktune.toml", MANIFEST.replace("\nsizes =", keys))
    result = box.json("run", ".")
    assert result["config"] == {"ROWS": 2, "COLUMNS": 16, "TYPE": "float"}
    assert (result["block"], result["grid"]) == ([64], [16])


def test_sources_in_a_list_are_joined_and_not_built_alone(box):
    box.write("head.cu", "typedef float real;")
    box.write("body.cu", "__global__ void k(real* x) { *x = SCALE; }")
    manifest = """
        options = { host = ["-D SCALE=2"] }
        [kernel.k]
        source = ["head.cu", "body.cu"]
    """
    box.write("ktune.toml", manifest)
    results = box.json("build", ".")["results"]
    assert [(r["source"], r["status"]) for r in results] == [("body.cu", "compiled")]


def test_run_says_so_when_the_kernel_crashes(box):
    box.write("scale.cu", SCALE)
    box.write("ktune.toml", MANIFEST.replace('out = { count = "n"', "out = { null = true"))
    assert "the kernel crashed" in box.json("run", ".", status=1)["error"]


def test_init_sizes_dynamic_shared_memory(box):
    body = "extern __shared__ float s[]; s[threadIdx.x] = *x; __syncthreads(); *x = *s;"
    box.write("k.cu", f"__global__ void k(float* x) {{ {body} }}")
    assert "\nshared = " in box.ktune("init", "--print").stdout


def test_inspect_finds_kernels_however_they_are_named(box):
    source = """
        #define MAKE(T) __global__ void fill_##T(T* x, T value) { *x = value; }
        MAKE(float)
        namespace image { __global__ void __launch_bounds__(128) blur(const unsigned char* in) {} }
        extern "C" __global__ void plain(int n) { __shared__ int s[64]; s[n] = 1; __syncthreads(); }
        template <int N> __global__ void unrolled(double* x) {}
        __device__ void helper() {}
    """
    box.write("k.cu", source)
    kernels = {k["name"]: k for k in box.json("inspect", "k.cu")["results"][0]["kernels"]}
    assert list(kernels) == ["fill_float", "image::blur", "plain", "unrolled"]
    parameters = kernels["fill_float"]["parameters"]
    assert [(p["name"], p["kind"], p["bytes"]) for p in parameters] == [
        ("x", "buffer", 4),
        ("value", "value", 4),
    ]
    assert (kernels["image::blur"]["launch_bounds"], kernels["image::blur"]["line"]) == (128, 3)
    assert kernels["plain"]["cooperates"] and kernels["unrolled"]["template"]

    blur = box.json("inspect", "k.cu", "-k", "blur", "-d", "host")["results"][0]["kernels"]
    assert [kernel["resources"]["max_threads"] for kernel in blur] == [128]


def test_inspect_reports_resources_for_a_gpu_that_is_absent(box, needs):
    needs("cuda", "hip")
    body = "__shared__ int s[64]; s[threadIdx.x] = *x; __syncthreads(); *x = s[*x];"
    box.write("k.cu", f"__global__ void k(int* x) {{ {body} }}")
    for target in ["cuda:sm_90", "hip:gfx90a"]:
        kernel = box.json("inspect", "k.cu", "--target", target)["results"][0]["kernels"][0]
        assert kernel["resources"]["shared_bytes"] == 256
        assert kernel["resources"]["registers"] > 0


def test_init_writes_a_manifest_that_tunes_and_never_overwrites_one(box):
    box.write("k/scale.cu", SCALE)
    box.write("k/other/scale.cu", SCALE + "template <class T> __global__ void t(T* x) {}")
    box.ktune("init", "k")
    written = (box.path / "k/ktune.toml").read_text()
    assert '# entry = "t<float>"' in written
    results = box.json("tune", "k", "--budget", "2")["results"]
    assert [r["source"] for r in results] == ["k/other/scale.cu", "k/scale.cu"]
    assert all(r["best"]["status"] == "ok" for r in results)

    assert "exists already" in box.ktune("init", "k", status=2).stderr
    assert box.ktune("init", "k", "--print").stdout == written
