#include <fstream>
#include <sstream>

#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

class Logging : public OnDevice {
 protected:
  void TearDown() override {
    log_to_console(LogLevel::warning);
    log_to_file("");
    log_to_callback({});
    OnDevice::TearDown();
  }
  /// Gives a warning about a bundle, and news of a compile if `compile`.
  void make_noise(bool compile) const {
    const Session noisy({.cache = "off", .bundles = {{folder / "absent.ktune"}}});
    noisy.records();
    if (compile) noisy.get(portable("KERNEL void k(GLOBAL int* x) { *x = 1; }"), device());
  }
};

TEST_F(Logging, EachPlaceHasItsOwnLevel) {
  if (device().id() != "host") GTEST_SKIP() << "one back end is enough";
  std::vector<std::pair<LogLevel, std::string>> heard;
  log_to_console(LogLevel::error);
  log_to_file(folder / "log", LogLevel::info);
  log_to_callback([&](LogLevel level, std::string_view text) { heard.emplace_back(level, text); },
                  LogLevel::warning);
  testing::internal::CaptureStderr();
  make_noise(true);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  std::ostringstream file;
  file << std::ifstream(folder / "log").rdbuf();
  EXPECT_THAT(file.str(), AllOf(HasSubstr("warning: cannot use the bundle"), HasSubstr("info: ")));
  EXPECT_THAT(heard, testing::ElementsAre(testing::Pair(LogLevel::warning, HasSubstr("absent"))));

  log_to_console(LogLevel::warning);
  log_to_callback([](LogLevel, std::string_view) { throw std::logic_error("a broken logger"); });
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(make_noise(false));
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("absent.ktune"));
  EXPECT_EQ(heard.size(), 1);
  EXPECT_THAT([&] { log_to_file(folder / "no/log"); }, ThrowsMessage<Error>(HasSubstr("no/log")));
}

}  // namespace
}  // namespace ktune::test
