// Tensor maps and textures that are made from recipes.

#include <numeric>

#include "tests/api/tuning_fixture.hpp"

namespace ktune::test {
namespace {

/// Each block copies ROWS rows of 16 elements through shared memory.
constexpr const char* box_copy = R"(
  #include <cuda.h>
  KERNEL void k(MAP, int* out, int h) {
    __shared__ alignas(128) int box[ROWS * 16];
    __shared__ unsigned long long barrier;
    const unsigned to = __cvta_generic_to_shared(box), at = __cvta_generic_to_shared(&barrier);
    const int first = GROUP * ROWS;
    asm volatile(
        "{ .reg .pred done; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%1], %4;"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%2, {0, %3}], [%1];"
        "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra again; }"
        :: "r"(to), "r"(at), "l"(ADDRESS), "r"(first), "n"(ROWS * 64) : "memory");
    for (int i = 0; i < ROWS * 16 && first * 16 + i < h * 16; ++i) out[first * 16 + i] = box[i];
  })";

class Descriptors : public Tuning {
 protected:
  static std::vector<int> counting(std::size_t count, int first) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
  }
};

TEST_F(Descriptors, ATensorMapFollowsTheTileTheSizeAndTheBuffer) {
  if (device().info().limits.max_cluster < 2) GTEST_SKIP() << "this device has no tensor maps";
  const TensorMapOptions recipe{.shape = {16, "h"}, .box = {16, "ROWS"}};
  for (const auto& [map, address] : {std::pair("const __grid_constant__ CUtensorMap map", "&map"),
                                     std::pair("const CUtensorMap* map", "map")}) {
    const Function function =
        get(box_copy, {.defines = {{"MAP", map}, {"ADDRESS", address}},
                       .tune = {{"ROWS", {8, 32, 512}}, {"cache_config", {"PREFER_NONE"}}},
                       .range = {"h"},
                       .per_thread = {"ROWS"},
                       .block = {1},
                       .args = {{.name = "map", .type = "int", .tensor_map = recipe},
                                {.name = "h", .value = "h"}}});
    for (const int h : {100, 37}) {
      const std::size_t count = std::size_t{16} * h;
      const Buffer<int> in(device(), counting(count, h));
      const Buffer<int> out = filled(count, 0);
      if (h == 37) {
        EXPECT_THAT(statuses(function.tune(Range{h}, in, out, h)),
                    testing::UnorderedElementsAre(Status::ok, Status::ok, Status::invalid));
      }
      function.launch(Range{h}, in, out, h);
      EXPECT_EQ(out.read(), counting(count, h)) << map;
    }
  }
}

TEST_F(Descriptors, TexturesAreMadeAgainAfterManyOthers) {
  if (device().info().backend != "cuda") GTEST_SKIP() << "textures need an NVIDIA GPU";
  const Function function = get(
      R"(KERNEL void k(cudaTextureObject_t in, int* sums, int n) {
        if (INDEX < n) sums[INDEX] += tex1Dfetch<int>(in, INDEX);
      })",
      only({}, {.range = {"n"},
                .args = {{.name = "in", .type = "int", .texture = TextureOptions{.shape = {"n"}}},
                         {.name = "n", .value = "n"}}}));
  constexpr int most = 700;
  const Buffer<int> ones = filled(most, 1);
  const Buffer<int> sums = filled(most, 0);
  for (int i = 0; i < 2 * most; ++i) function.launch(Range{i % most + 1}, ones, sums, i % most + 1);
  const std::vector<int> found = sums.read();
  for (int i = 0; i < most; ++i) ASSERT_EQ(found[i], 2 * (most - i)) << i;
  EXPECT_THAT(statuses(function.tune(Range{most}, ones, sums, most)), Each(Status::ok));
}

}  // namespace
}  // namespace ktune::test
