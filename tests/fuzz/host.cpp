// What the host plugin does to preprocessed text, which no compiler has yet found valid.

#include "base/text.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/host/compile/c_entries.hpp"
#include "plugins/host/compile/rewriter.hpp"
#include "plugins/host/compile/tokens.hpp"
#include "plugins/host/loops/thread_loops.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

namespace host = plugin::host;

std::string after_prelude(const std::string& input) {
  return "# 0 \"source\"\n" + std::string(host::source_marker) + "\n# 1 \"k.cu\"\n" + input + "\n";
}

bool check_rewriter(const std::string& input) {
  const std::string entries = host::c_entries(input, {"k"});
  require((entries.find("_Static_assert(0, \"no definition of k") == std::string::npos) ==
              entries.ends_with("_sizes};\n"),
          "a C function gets an entry or an error");

  const std::string source = after_prelude(input);
  std::string text;
  try {
    text = host::rewrite_gpu_source(source);
  } catch (const plugin::Failure&) {
    return false;
  }
  require(host::rewrite_gpu_source(source) == text, "a rewriting is the same each time");
  text.erase(text.rfind("\n# 1 \"<variables>\""));
  require(std::ranges::count(text, '\n') == std::ranges::count(source, '\n'),
          "a rewriting keeps the lines");
  const bool is_plain =
      input.find("__") == std::string::npos && input.find("volatile") == std::string::npos;
  require(!is_plain || text == source, "plain C++ stays as it is");
  return true;
}

Inputs rewriter_seeds() {
  return {R"x(namespace a::inline b { extern "C" { __constant__ float t[2] = {1, 2}, u; } }
extern "C" __shared__ alignas(16) Pair<int, 2> all[], more[];
template <class T> __device__ struct [[x]] S { int i; } v;
__noinline__ void __launch_bounds__(64, R"(2)"[0]) k(float* __restrict__ p) {
  extern __shared__ decltype(p) all[];
  volatile int* s = all;
# 9 "h.h"
  if (p) s[0][1] += s['\''] + __shfl_sync(1'0, 2); else s[1] = 0;
}
)x",
          "int j(void) { return 0; }\nvoid k(register int n, float a[n][n], __typeof__(1) b,\n"
          "       __attribute__((unused)) const struct S s) {}\n"};
}

/// An entry for each of the first few functions that return void.
std::vector<std::string> entries_for(const std::string& input) {
  const host::Tokens tokens(input);
  std::vector<std::string> names;
  for (std::size_t at = 0; at < tokens.size() && names.size() < 3; ++at) {
    if (tokens[at] == "void" && tokens.is_word(at + 1) && tokens[at + 2] == "(")
      names.push_back(std::string(tokens[at + 1]) + (tokens[at - 1] == ">" ? "<int, 4>" : ""));
  }
  return names;
}

bool check_loops(const std::string& input) {
  std::string source = after_prelude(input) + std::string(host::entries_marker) + "\n";
  const std::vector<std::string> names = entries_for(input);
  for (const std::string& name : names)
    source += "constexpr auto e = ::__ktune::__kernel<(&" + name + ")>();\n";
  const host::ThreadLoops result = host::split_into_loops(source);
  require(result.ways.size() == names.size(), "each entry has a way");
  require(host::split_into_loops(source).text == result.text, "loops are the same each time");
  for (const host::Way& way : result.ways)
    require(way.is_split == way.reason.empty(), "a kernel is split, or there is a reason");

  const bool splits = std::ranges::any_of(result.ways, &host::Way::is_split);
  require(splits != (result.text == source), "the text changes only for a kernel that is split");
  std::size_t kept = 0;
  for (const char c : result.text) kept += kept < source.size() && c == source[kept] ? 1 : 0;
  require(kept == source.size(), "nothing is taken from the source");
  return splits;
}

Inputs loops_seeds() {
  Inputs seeds;
  seeds.emplace_back(R"(namespace n { typedef unsigned I; using R = float; constexpr int c = 2;
template <typename U, int M = 1> U sum(U v, const U* w) {
  static thread_local U t[M]; __syncthreads(); return __shfl_down_sync(~0u, v, M) + t[0];
}
template <class T, int N> void k(T* out, R in[][2]) {
  using V = T; auto i = threadIdx.x; decltype(i) j = i; static_assert(N > 0);
  for (I s = i; s < 99; s += gridDim.x * blockDim.x) out[s] = V(j);
  if constexpr (N > 1) out[i] = sum(out[i], out);
} }
)");
  return seeds;
}

}  // namespace

const Subject rewriter{"rewriter", check_rewriter, rewriter_seeds, 4000};
const Subject loops{"loops", check_loops, loops_seeds, 800};

}  // namespace ktune::fuzz
