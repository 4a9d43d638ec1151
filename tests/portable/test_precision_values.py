"""What a change of precision must not change: constants, a double's bits, and a source's names."""

import re
import textwrap

import numpy as np
import pytest

ktune = pytest.importorskip("ktune")

TYPES = {"double": np.float64, "single": np.float32, "fast": np.float32, "half": np.float16}
HEADS = {
    "cuda": "#define KERNEL __global__\n#define DEVICE __device__\n#define GLOBAL\n",
    "opencl": "#define KERNEL kernel\n#define DEVICE\n#define GLOBAL global\n",
    "c": "#include <math.h>\n#define KERNEL\n#define DEVICE\n#define GLOBAL\n",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    cache = tmp_path_factory.mktemp("precision") / "cache.db"
    return ktune.Session(cache=cache, bundles=[], compile=True)


def kernel_of(source, precision, language="cuda", entry="k", **options):
    text = HEADS[language] + textwrap.dedent(source)
    made = ktune.Kernel.from_source(text, entry, language=language, **options)
    return made.with_precision(precision)


def results(session, source, precision, given, count, **options):
    """Launches k(double* x, dbl* out)."""
    out = np.zeros(count)
    function = session.get(kernel_of(source, precision, **options), "host")
    function.launch(ktune.Grid(1), ktune.Block(1), np.array(given, TYPES[precision]), out)
    return out.tolist()


@pytest.fixture
def assert_refused(session, caplog):
    """Exactly the lines that end in "// error: WORDS" must be reported, with those words."""

    def check(source, precision, language="cuda"):
        lines = (HEADS[language] + textwrap.dedent(source)).splitlines()
        marks = enumerate((line.partition("// error: ")[2] for line in lines), 1)
        wanted = {number: words for number, words in marks if words}
        caplog.clear()
        with caplog.at_level("DEBUG", "ktune"), pytest.raises(ktune.CompileError) as raised:
            session.get(kernel_of(source, precision, language), "host")
        log = f"{raised.value.log}\n{caplog.text}"  # An error has only the first few.
        found = re.findall(r"<source>:(\d+): error: (.*)", log)
        assert {int(number) for number, _ in found} == set(wanted), log
        for number, message in found:
            assert wanted[int(number)] in message

    return check


@pytest.mark.parametrize(
    ("language", "precision"),
    [("cuda", "single"), ("cuda", "half"), ("opencl", "half"), ("c", "fast")],
)
def test_a_constant_keeps_its_value_where_that_can_be_told(session, language, precision):
    source = """
        #define TINY 1e-300
        #define SCALED(v) ((v) * (4e-200 / 1e-200))
        DEVICE double never_called(double v) { return v * 1e300 + 1e-300; }
        KERNEL void k(GLOBAL double* x, GLOBAL dbl* out) {
          const double planck = 6e-34, mass = 9e-68;
          dbl sum = 0.1;
          const dbl table[] = {1e300, -TINY};
          int count = 123456789.0;
          out[0] = x[1] * (TINY *
                           2e300);
          out[1] = SCALED(x[1]);
          out[2] = x[1] * (planck * planck / mass);
          out[3] = (x[0] < TINY) + 2 * (x[0] > TINY) + 4 * (TINY < x[1]) + 8 * (x[0] > -TINY);
          out[4] = (x[1] < 1e300) + 2 * (x[1] <= -1e300) + 4 * (count < BIG);
          out[5] = sum * 1e-200;
          out[6] = table[0];
          out[7] = table[1];
          out[8] = count;
          out[9] = fmin(x[1], 1.0 - 1e-12) < 1;
          out[10] = x[1] * (sizeof(double) == 8 ? 1e-300 : 0.5);
        }"""
    got = results(
        session, source, precision, [0, 3], 11, language=language, defines={"BIG": "1e100"}
    )
    assert got == [6, 12, 12, 13, 5, 0.1 * 1e-200, 1e300, -1e-300, 123456789, 1, 1.5]


def test_braces_limits_and_intrinsics(session):
    source = """
        constexpr double tiny{1e-200}, ratio = tiny / 2e-200;
        KERNEL void k(double* x, dbl* out) {
          dbl one{1};
          double largest = 1.7976931348623157e308;
          out[0] = x[0] * ratio;
          out[1] = largest;
          out[2] = __dadd_rn(one, 1e-10);
          out[3] = __dadd_rn(x[0], 1e-10);
          out[4] = (1.0 - 0.9999999) * x[0] * 1e7;
        }"""
    wanted = [1.5, np.finfo(np.float32).max, 1 + 1e-10, 3, pytest.approx(3)]
    assert results(session, source, "single", [3], 5) == wanted


@pytest.mark.parametrize("language", HEADS)
def test_any_other_constant_that_is_lost_is_an_error(assert_refused, language):
    source = """
        #define TINY 1e-300
        DEVICE double guard(double v) { return fabs(v) + 1e-60; }  // error: 1e-60 is too small
        DEVICE double never_called(double v) { return v + 1e-60; }
        KERNEL void k(GLOBAL double* x) {
          const double huge = 1e300;
          x[0] /= guard(x[0]);
          x[1] = huge;  // error: 1e+300 is too large for single
          x[2] = x[2] + TINY;  // error: DBL_MIN
          x[3] = x[3] * (1e-30 * 1e-30);  // error: 1e-60
          x[4] = x[4] == TINY;  // error: 1e-300
          x[5] = x[5] + 1e-30;
        }"""
    assert_refused(source, "single", language)


def test_the_files_other_kernels_still_run(session):
    source = """
        KERNEL void bad(double* x) { *x += 1e-300; }
        KERNEL void k(double* x, dbl* out) { *out = *x + 0.5; }"""
    assert results(session, source, "single", [1], 1) == [1.5]
    with pytest.raises(ktune.CompileError, match="<source>:5: error: the constant 1e-300"):
        session.get(kernel_of(source, "single", entry="bad"), "host")


def test_each_precision_has_its_own_range(assert_refused):
    source = """
        template <class T> struct Box { T least = 1e-12; };  // error: too small for half
        KERNEL void k(double* x) {
          x[0] = Box<double>().least;
          x[1] = 100000;  // error: too large for half
          x[2] = x[2] / 100000;
        }"""
    assert_refused(source, "half")
    assert_refused("KERNEL void k(double* x) { *x += 1e-40; }  // error: fast", "fast")


@pytest.mark.parametrize("precision", ["single", "long_double"])
def test_a_pun_is_an_error(assert_refused, precision):
    source = """
        typedef unsigned long long Bits;
        union Both { double real; Bits bits; int words[2]; };
        template <class T> DEVICE Bits bits_of(T v) { return *(Bits*)&v; }  // error: this cast
        DEVICE Bits never_called(double v) { return *(Bits*)&v + __double_as_longlong(v); }
        KERNEL void k(double* x, Bits* out, int n) {
          Both both;
          both.real = x[0];
          both.bits = both.bits ^ 1;  // error: union
          x[0] = both.real;  // error: union
          out[0] = bits_of(x[0]);
          out[1] = reinterpret_cast<Bits&>(x[1]);  // error: this cast
          memcpy(out, x, sizeof(Bits));  // error: this memcpy
          memcpy(x, x + n, n * 8);  // error: sizeof(double)
          memset(x, 0, 16);  // error: sizeof(double)
          void* raw = x;
          out[2] = static_cast<int*>(raw)[1];  // error: this cast
          out[3] = ((unsigned char*)x)[7];  // error: a byte
          out[4] = __double2hiint(x[2]);  // error: __double2hiint
          x[3] = *(double*)((char*)x + 8 * n);  // error: sizeof(double)
          x[4] = __longlong_as_double(out[5]);  // error: __longlong_as_double
        }"""
    assert_refused(source, precision)


def test_a_pun_is_found_wherever_the_address_has_been(assert_refused):
    source = """
        typedef unsigned long long Bits;
        struct Raw { void* data; };
        DEVICE Bits first(const void* p) { return *(const Bits*)p; }  // error: this cast
        DEVICE int sign(const char* p) { return p[7]; }  // error: a byte
        DEVICE int low(size_t at) { return *(int*)at; }  // error: this cast
        DEVICE char* bytes(double* p) { return (char*)p; }
        DEVICE void copy(void* a, const void* b, int n) { memcpy(a, b, n); }  // error: this memcpy
        DEVICE double at(const char* p, int offset) { return *(const double*)(p + offset); }
        DEVICE void ignore(void*) {}
        KERNEL void k(double* x, Bits* out, void** table) {
          out[0] = first(x) + sign((char*)x) + low((size_t)x);
          out[1] = *(Bits*)bytes(x);  // error: this cast
          copy(out, x, sizeof(Bits));
          x[0] = at((char*)x, 24);  // error: sizeof(double)
          char* p = (char*)x;
          p += 16;  // error: sizeof(double)
          x[1] = *(double*)p;
          x[2] = *(double*)((size_t)x + 8);  // error: sizeof(double)
          Raw raw{x};
          out[2] = *(Bits*)raw.data;  // error: this cast
          void* late;
          late = x;
          out[3] = *(Bits*)late;  // error: this cast
          table[0] = x;
          out[4] = *(Bits*)table[0];  // error: this cast
          void (*call)(void*) = ignore;
          call(x);  // error: cannot follow
        }"""
    assert_refused(source, "single")


def test_an_address_may_lose_its_type_and_get_it_back(session):
    source = """
        DEVICE void copy(void* to, const void* from, size_t n) { memcpy(to, from, n); }
        DEVICE void move(char* to, const char* from, int n) { while (n--) to[n] = from[n]; }
        DEVICE dbl get(const void* p, bool real) { return real ? *(double*)p : *(int*)p; }
        DEVICE void* same(void* p) { return p; }
        KERNEL void k(double* x, dbl* out) {
          int counts[2] = {4, 5}, more[2];
          double own[2];
          copy(more, counts, 8);
          copy(own, x, sizeof(double));
          move((char*)(own + 1), (char*)(x + 1), sizeof(double));
          out[0] = own[0] + own[1] + more[1];
          out[1] = get(x, true) + get(counts, false);
          out[2] = *(double*)same(x) + *(int*)same(counts);
          char* p = (char*)x;
          p += 2 * sizeof(double);
          out[3] = *(double*)p + *(double*)(((size_t)x + 3) & ~size_t(3));
          out[4] = *(int*)((size_t)counts + ((size_t)(x + 1) - (size_t)x) / sizeof(double) * 4);
        }"""
    assert results(session, source, "single", [1, 2, 3], 5) == [8, 5, 5, 4, 5]


@pytest.mark.parametrize("precision", ["single", "half"])
def test_a_constant_in_a_template_follows_the_instance(session, precision):
    source = """
        #define TENTH(v) ((v) * 0.1)
        template <class T> DEVICE T scaled(T v) { return v * 0.1; }
        template <class T> DEVICE T by_macro(T v) { auto same = v; return TENTH(same); }
        template <class T> DEVICE T cast(T v) { const T c = 0.1; return v * c + T(0.2); }
        template <class T, int N> DEVICE T part(T v) { return fmax(v * (1.0 / N), 0.1); }
        template <class T> DEVICE int size(T v) { return sizeof(v * 0.1); }
        template <class T> struct Box { T value; DEVICE Box(T v) : value(v) {} };
        KERNEL void k(double* x, dbl* out) {
          const dbl one = x[0];
          out[0] = scaled(one), out[1] = by_macro(one), out[2] = cast(one);
          out[3] = part<dbl, 3>(one), out[4] = part<dbl, 30>(one);
          out[5] = Box<dbl>(0.1).value * 0.1;
          out[6] = size(one), out[7] = size(x[0]), out[8] = size(1), out[9] = scaled(x[0]);
        }"""
    narrow = TYPES[precision](0.1)
    wanted = [0.1, 0.1, 0.1 + 0.2, 1 / 3, 0.1, 0.1 * 0.1, 8, narrow.nbytes, narrow.nbytes, narrow]
    assert results(session, source, precision, [1], 10) == [float(each) for each in wanted]


def test_a_pun_in_opencl_or_c_is_an_error(assert_refused):
    opencl = """
        KERNEL void k(global double* x, global long* out) {
          out[0] = as_long(x[0]);  // error: 64 bits
          out[1] = *(global long*)x;  // error: this cast
          out[2] = as_long((dbl)x[0]) + as_int((float)x[0]);
        }"""
    assert_refused(opencl, "single", "opencl")
    plain = """
        long other(double* x) { return *(long*)x; }
        void k(double* x, long* out) {
          union { double real; long bits; } both = {x[0]};
          out[0] = both.bits;  // error: union
        }"""
    assert_refused(plain, "half", "c")


@pytest.mark.parametrize(
    "head",
    ["typedef long* P;", "using P = long*;", "#define P long*", "#define P long* const"],
)
def test_a_cast_may_hide_its_star(assert_refused, head):
    assert_refused(f"{head}\nKERNEL void k(double* x) {{ ++*(P)x; }}  // error: cast", "single")


def test_what_only_looks_like_a_pun_is_converted(session):
    source = """
        struct Tagged { bool is_real; union { double real; int whole; }; };
        KERNEL void k(double* x, dbl* out) {
          extern __shared__ int scratch[];
          double* sums = (double*)scratch;
          int* counts = (int*)(sums + 2);
          if (x[0] < 0) *counts = 1;
          out[0] = ((double2*)x)->y;
          out[1] = *(double*)((char*)x + 2 * sizeof(double));
          double copy[8];
          memset(copy, 0, 8 * sizeof(double));
          memcpy(copy, x, sizeof(double2));
          out[2] = copy[1] + copy[7];
          Tagged tagged{x[0] > 0};
          if (tagged.is_real) tagged.real = x[2]; else tagged.whole = 1;
          out[3] = tagged.is_real ? tagged.real : tagged.whole;
          dbl wide = x[1];
          float narrow = x[1];
          out[4] = (*(long long*)&wide >> 52) + (__double_as_longlong(wide) >> 52);
          out[5] = *(int*)&narrow >> 23;
          out[6] = x[0] < __longlong_as_double(0x7ff0000000000000LL);
        }"""
    assert results(session, source, "single", [1, 2, 3], 7) == [2, 3, 2, 3, 2048, 128, 1]


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_sources_own_names_keep_their_meaning(session, precision):
    source = """
        #define M_E 9.5
        #ifndef DBL_MAX
        #define DBL_MAX 1.7976931348623157e308
        #endif
        enum { M_SQRT2 = 4 };
        DEVICE double dbl(double v) { return 2 * v; }
        DEVICE int __dadd_one(int v) { return v + 1; }
        KERNEL void k(double* double2, long long* out) {
          const double M_LN2 = 3, float2 = 1;
          out[0] = dbl(*double2) * M_E + M_SQRT2 + M_LN2 + float2 + __dadd_one(0);
          out[1] = DBL_MAX / 2 < DBL_MAX;
        }"""
    out = np.zeros(2, np.int64)
    function = session.get(kernel_of(source, precision), "host")
    function.launch(ktune.Grid(1), ktune.Block(1), np.ones(1, TYPES[precision]), out)
    assert out.tolist() == [28, 1]


def test_template_arguments_and_macros_are_converted(session):
    source = """
        template <class T> KERNEL void k(double* x, dbl* out) {
          out[0] = sizeof(T), out[1] = sizeof(REAL), out[2] = sizeof(HALF);
        }
        template KERNEL void k<dbl>(double*, dbl*);"""
    defines = {"REAL": "double", "HALF": 0.5}
    for entry, size in [("k<double>", 4), ("k<dbl>", 8)]:
        got = results(session, source, "single", [0], 3, entry=entry, defines=defines)
        assert got == [size, 4, 4]


def test_a_files_instances_serve_under_the_names_in_its_text(box):
    box.write(
        "k.cu",
        """
        template <class T> __global__ void k(T* x) { *x = sizeof(T); }
        template __global__ void k<double>(double*);
        """,
    )
    box.write("ktune.toml", 'precisions = ["single"]')
    assert box.json("build", ".")["compiled"] == 1
    box.write(
        "ktune.toml",
        """
        precisions = ["single"]
        [kernel.k]
        source = "k.cu"
        entry = "k<double>"
        """,
    )
    assert box.json("build", ".", "--check")["cached"] == 1


def test_a_header_is_mended_and_named(box):
    box.write("c.h", "#define RATIO (2e-300 / 1e-300)\n__device__ double bad() { return 1e99; }\n")
    box.write("k.cu", '#include "c.h"\n__global__ void k(double* x) { *x *= RATIO + EXTRA; }\n')
    assert box.json("build", "k.cu", "--precision", "single", "-DEXTRA=1")["compiled"] == 1
    (result,) = box.json("build", "k.cu", "--precision", "single", "-DEXTRA=bad()", status=1)[
        "results"
    ]
    assert "c.h:2: error: the constant 1e+99" in result["reason"]


def test_a_warp_keeps_in_step_at_volatile_halves(session):
    source = """__global__ void scan(double* out) {
      __shared__ volatile double v[32];
      const int t = threadIdx.x;
      double one;
      v[t] = (one = 1, one);
      for (int o = 1; o < 32; o *= 2) if (t >= o) v[t] += v[t - o];
      const double own = v[t];
      out[t] = own;
    }"""
    kernel = ktune.Kernel.from_source(source, "scan").with_precision("half")
    out = np.zeros(32, np.float16)
    session.get(kernel, "host").launch(ktune.Grid(1), ktune.Block(32), out)
    assert out.tolist() == list(range(1, 33))


def test_a_constant_keeps_its_digits_through_a_choice_and_beside_an_integer(session):
    source = """
        __global__ void k(double* x, dbl* out) {
          const dbl chosen = x[0] > 0 ? 0.1 : 0.2;
          long long sum = 5;
          sum += 1e9 + 7;
          const int n = 16777215 + int(x[0]);
          out[0] = chosen, out[1] = sum, out[2] = n < 16777217.0;
        }"""
    assert results(session, source, "single", [1], 3) == [0.1, 1000000012, 1]
