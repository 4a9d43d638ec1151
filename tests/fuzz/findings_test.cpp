// Inputs on which a parser once crashed, ran without end or broke a property.

#include <gmock/gmock.h>

#include "core/runtime/device/backend.hpp"
#include "core/work/source/sources.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;
using testing::HasSubstr;
using testing::ThrowsMessage;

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
