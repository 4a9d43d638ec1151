#include <gtest/gtest.h>

#include "base/replacement.hpp"

namespace ktune::detail {
namespace {

TEST(Replacement, TwoOfOneFileDoNotMix) {
  const fs::path file = fs::temp_directory_path() / fmt::format("ktune-replaced-{}", getpid());
  const Replacement<Error> first(file);
  write_file(first.path(), "first");
  const Replacement<Error> second(file);
  write_file(second.path(), "second");

  first.commit();
  EXPECT_EQ(read_file(file).bytes, "first");
  second.commit();
  EXPECT_EQ(read_file(file).bytes, "second");
  fs::remove(file);
}

}  // namespace
}  // namespace ktune::detail
