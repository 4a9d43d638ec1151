#include <gtest/gtest.h>

#include <ktune/stop.hpp>

#include "core/pool/sites.hpp"

namespace ktune::detail {
namespace {

TEST(Sites, AStopWhileTakingASeatLeavesItFree) {
  Sites sites(Seconds(10));
  int asked = 0;
  sites.add([&](const Backend*) -> std::unique_ptr<Worker> {
    ++asked;
    throw Stopped();
  });
  const Target& target = sites.home().toolchain.target("host:native");
  EXPECT_THROW(Sites::Seat(sites, target, false), Stopped);
  EXPECT_THROW(Sites::Seat(sites, target, false), Stopped);
  EXPECT_EQ(asked, 2);
}

}  // namespace
}  // namespace ktune::detail
