// Inputs on which a parser once crashed, ran without end or broke a property.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/runtime/device/backend.hpp"
#include "core/translate/precision/precision.hpp"
#include "core/work/source/sources.hpp"
#include "plugins/host/compile/rewriter.hpp"
#include "plugins/host/loops/thread_loops.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Lines in which each level, {0}, is made of the one below, {1}.
std::string levels(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i + 1, i) + "\n";
  return text;
}

TEST(Findings, APrecisionKeepsLinesAndLeavesWhatIsNoNumber) {
  EXPECT_EQ(in_precision("dou\\\nble x = 0x1.;", Language::c, Precision::single),
            "float\\\n x = 0x1.;");
}

TEST(Findings, ALimitDoesNotJoinItsNeighbours) {
  EXPECT_EQ(
      in_precision("case DBL_MIN_EXP...DBL_DIG: x = DBL_EPSILON;", Language::c, Precision::single),
      "case (-125)...(6): x = (0x1p-23f);");
}

TEST(Findings, StoredSourcesLeadNowhereElse) {
  const Sources sources = scan({{"k.cu", "#include <a>\n#include <b>\n"}}, {});
  const auto is_refused = [&](void (*damage)(SourceFile&)) {
    Sources damaged = sources;
    damage(damaged.files[0]);
    EXPECT_THAT([&] { decode<Sources>(encode(damaged)); },
                ThrowsMessage<Error>(HasSubstr("malformed")));
  };
  is_refused([](SourceFile& file) { file.directives[0].file = 1; });
  is_refused([](SourceFile& file) { file.directives[1].end = 100; });
  is_refused([](SourceFile& file) { file.directives[1].begin = 0; });
  is_refused([](SourceFile& file) { file.text[0] = '\0'; });
}

TEST(Findings, TheRewriterKeepsTheLinesOfRawStrings) {
  EXPECT_TRUE(rewriter.check("void __launch_bounds__(R\"(\n)\"[0]) k() {}"));
  EXPECT_TRUE(rewriter.check("extern __shared__ alignas(R\"(\n)\"[0]) int R\"(\n)\";"));
}

plugin::host::ThreadLoops as_loops(const std::string& functions, const std::string& body) {
  return plugin::host::split_into_loops(
      fmt::format("{}\n# 1 \"k.cu\"\n{}\nvoid k(int* p, int n) {{ {} }}\n{} __kernel<(&k)>();",
                  plugin::host::source_marker, functions, body, plugin::host::entries_marker));
}

std::string why_whole(const std::string& functions, const std::string& body) {
  return as_loops(functions, body).ways.at(0).reason;
}

TEST(Findings, AKernelBeyondALimitIsNotSplit) {
  EXPECT_EQ(why_whole("", std::string(50000, '{') + std::string(50000, '}')),
            "it is nested more than 256 deep");
  EXPECT_EQ(why_whole("", levels("if (n == {0})", 20000) + ";"),
            "it is nested more than 1000 deep");
  EXPECT_EQ(why_whole("void f0() { __syncthreads(); }" +
                          levels("void f{0}() {{ int a, b, c, d, e; f{1}(); f{1}(); }}", 20),
                      "f20();"),
            "it needs more than 20000 variables");
  EXPECT_EQ(why_whole("", "int v0 = threadIdx.x;" + levels("int v{0} = v{1} * 3;", 1100) +
                              "p[v1100] = 1;"),
            "it is nested more than 1000 deep");
}

TEST(Findings, AVariableIsFollowedOnceHoweverOftenItIsNamed) {
  EXPECT_EQ(why_whole("", "int v0 = n;" + levels("int v{0} = v{1} ^ v{1} >> 3;", 60) +
                              "for (int i = threadIdx.x; i < n; i += v60) p[i] = 1;"),
            "");
  EXPECT_EQ(why_whole("", "int v0 = threadIdx.x;" +
                              levels("int v{0} = v{1} < n ? v{1} + 1 : v{1};", 60) + "p[v60] = 1;"),
            "");
  EXPECT_EQ(why_whole("", "bool v0 = threadIdx.x < n;" + levels("bool v{0} = v{1} && v{1};", 60) +
                              "if (v60) p[0] = 1;"),
            "");
}

TEST(Findings, ARawStringIsNoLineMarker) {
  EXPECT_THAT(as_loops("auto s = R\"(\n# title\n)\";", "p[0] = 1;").text,
              HasSubstr("\n# 4 \"k.cu\"\n"));
}

}  // namespace
}  // namespace ktune::fuzz
