// Inputs on which a parser once crashed, ran without end or broke a property.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/runtime/device/backend.hpp"
#include "core/translate/precision/precision.hpp"
#include "core/work/source/sources.hpp"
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

}  // namespace
}  // namespace ktune::fuzz
