// Launch modes, lists of launches, graphs and descriptors, where a plugin has them.

#include <algorithm>
#include <cmath>
#include <deque>
#include <thread>

#include "tests/conformance/suite.hpp"

namespace ktune::conformance {
namespace {

constexpr int value_count = 256;

class Lists : public DeviceTest {
 protected:
  static ktune_context* handle() { return context().get(); }
  static Shape shape(ktune_stream stream = nullptr) { return linear(value_count / 64, 64, stream); }
};
INSTANTIATE_TEST_SUITE_P(, Lists, testing::ValuesIn(on_devices(usual_language())), label_of);

TEST_P(Lists, FindsTheAllocationThatHoldsAnAddress) {
  if (plugin()->find_allocation == nullptr) GTEST_SKIP() << "this plugin finds no allocations";
  const Buffer<char> bytes(context(), 5000);
  void* start = nullptr;
  std::size_t size = 0;
  check(plugin()->find_allocation(handle(), static_cast<char*>(bytes.get()) + 4999, &start, &size));
  EXPECT_EQ(start, bytes.get());
  EXPECT_GE(size, 5000U);
  const auto find_own = [&] { check(plugin()->find_allocation(handle(), &size, &start, &size)); };
  EXPECT_EQ(error_of(find_own).code(), KTUNE_ERROR_INVALID);
}

TEST_P(Lists, TimesMoreLaunchesThanAStreamHoldsInTheirOrder) {
  if (plugin()->time_sequence == nullptr) GTEST_SKIP() << "this plugin times no lists";
  constexpr unsigned count = 3000;
  const Buffer<unsigned> values(context(), value_count);
  std::deque<PackedLaunch> packed;
  std::vector<const ktune_launch*> launches;
  launches.reserve(count);
  for (unsigned step = 0; step < count; ++step) {
    launches.push_back(
        packed.emplace_back(shape(), std::vector<Argument>{values, step, value_count}).get());
  }
  const std::vector<ktune_function*> functions(count, kernel("advance").get());
  double time = 0;
  check(plugin()->time_sequence(functions.data(), launches.data(), count, 2, &time));
  EXPECT_TRUE(time > 0 && std::isfinite(time)) << time;
  unsigned expected = 0;
  for (unsigned i = 0; i < 2 * count; ++i) expected = expected * 3 + i % count;
  EXPECT_EQ(values.read(), std::vector(value_count, expected));
}

TEST_P(Lists, RecordsAGraphWhileAnotherThreadGoesOn) {
  if (plugin()->begin_graph == nullptr) GTEST_SKIP() << "this plugin has no graphs";
  const Owned<void> stream = context().create_stream();
  const Buffer<unsigned> values(context(), value_count);
  const Buffer<unsigned> others(context(), value_count);
  const Function advance = kernel("advance");
  check(plugin()->begin_graph(handle(), stream.get()));
  advance.launch(shape(stream.get()), {values, 1U, value_count});
  std::thread([&] {
    EXPECT_EQ(error_of([&] { advance.launch(shape(), {others, 7U, value_count}); }).code(), 0);
  }).join();
  advance.launch(shape(stream.get()), {values, 2U, value_count});
  ktune_graph* graph = nullptr;
  check(plugin()->end_graph(handle(), stream.get(), &graph));
  EXPECT_EQ(values.read(), std::vector(value_count, 0U));
  EXPECT_EQ(others.read(), std::vector(value_count, 7U));
  check(plugin()->launch_graph(handle(), graph, stream.get()));
  check(plugin()->launch_graph(handle(), graph, nullptr));
  plugin()->release_graph(handle(), graph);
  advance.launch(shape(stream.get()), {values, 0U, value_count});
  EXPECT_EQ(values.read(), std::vector(value_count, 150U));
  EXPECT_NE(error_of([&] { check(plugin()->end_graph(handle(), stream.get(), &graph)); }).code(),
            0);
}

using Modes = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Modes, testing::ValuesIn(on_devices(KTUNE_LANGUAGE_CUDA)), label_of);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Modes);

std::uint64_t resident_blocks(const Function& function, const Shape& shape) {
  std::uint64_t blocks = 0;
  check(plugin()->count_resident(function.get(), PackedLaunch(shape, {}).get(), &blocks));
  return blocks;
}

TEST_P(Modes, ClustersOfEverySizeHaveTheirBlocks) {
  if (device().info.max_cluster < 2) GTEST_SKIP() << "this device has no clusters";
  const Module module(context(), plugin().compile(request_for(R"(
    KERNEL rank(unsigned* ranks) {
      asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(ranks[BLOCK(0)]));
    })",
                                                              {{"rank"}})));
  const Function function = module.function("rank");
  for (std::uint32_t size = 2; size <= 2 * device().info.max_cluster; size *= 2) {
    Shape shape = linear(std::uint64_t{2} * size, 32);
    shape.modes = {KTUNE_LAUNCH_CLUSTER, {size, 1, 1}};
    const std::uint64_t resident = resident_blocks(function, shape);
    EXPECT_EQ(resident % size, 0U);
    EXPECT_TRUE(size <= 8 ? resident > 0 : size <= device().info.max_cluster || resident == 0);
    if (resident == 0) continue;
    const Buffer<unsigned> ranks(context(), shape.grid[0]);
    function.launch(shape, {ranks});
    std::vector<unsigned> expected = ascending<unsigned>(shape.grid[0]);
    for (unsigned& rank : expected) rank %= size;
    EXPECT_EQ(ranks.read(), expected);
  }
}

TEST_P(Modes, AllResidentBlocksCanWaitForEachOtherAndNoMore) {
  if ((device().info.features & KTUNE_DEVICE_HAS_COOPERATIVE) == 0)
    GTEST_SKIP() << "this device has no cooperative launch";
  const Module module(context(), plugin().compile(request_for(R"(
    KERNEL meet(int* arrived) {
      if (THREAD(0) != 0) return;
      atomicAdd(arrived, 1);
      while (atomicAdd(arrived, 0) < BLOCKS(0)) {}
    })",
                                                              {{"meet"}})));
  const Function function = module.function("meet");
  Shape shape = linear(1, 256);
  shape.modes.flags = KTUNE_LAUNCH_COOPERATIVE;
  shape.grid[0] = resident_blocks(function, shape);
  ASSERT_GE(shape.grid[0], device().info.compute_units);
  const Buffer<int> arrived(context(), 1);
  function.launch(shape, {arrived});
  EXPECT_EQ(arrived.read(), std::vector{static_cast<int>(shape.grid[0])});
  ++shape.grid[0];
  EXPECT_EQ(error_of([&] { function.launch(shape, {arrived}); }).code(), KTUNE_ERROR_LAUNCH);
}

TEST_P(Modes, AnOverlappingKernelStartsEarlyButAfterCopies) {
  if ((device().info.features & KTUNE_DEVICE_HAS_OVERLAP) == 0)
    GTEST_SKIP() << "this device has no overlapping launches";
  const Module module(context(), plugin().compile(request_for(R"(
    KERNEL first(volatile int* flags) {
      asm volatile("griddepcontrol.launch_dependents;");
      for (long long start = clock64(); flags[0] == 0 && clock64() - start < 1000000000;) {}
      flags[1] = flags[0];
    }
    KERNEL second(volatile int* flags, const int* copied) {
      flags[0] = *copied;
      asm volatile("griddepcontrol.wait;" ::: "memory");
      flags[2] = flags[1];
    })",
                                                              {{"first"}, {"second"}})));
  const Function first = module.function("first");
  const Function second = module.function("second");
  const Owned<void> stream = context().create_stream();
  Shape overlapping = linear(1, 1, stream.get());
  overlapping.modes.flags = KTUNE_LAUNCH_OVERLAP;
  constexpr std::size_t count = 1 << 24;
  const Buffer<int> sevens(context(), std::vector(count, 7));
  const Buffer<int> flags(context(), 3);
  first.launch(linear(1, 1, stream.get()), {flags});
  second.launch(overlapping, {flags, sevens});
  EXPECT_EQ(flags.read(), (std::vector{7, 7, 7}));

  if (plugin()->copy_async == nullptr) return;
  const Buffer<int> copied(context(), count);
  check(plugin()->copy_async(context().get(), copied.get(), sevens.get(), 0, copied.bytes(),
                             stream.get()));
  second.launch(overlapping, {flags, static_cast<int*>(copied.get()) + count - 1});
  EXPECT_EQ(flags.read()[0], 7);
}

TEST_P(Modes, ATextureReadsRowsWithAPitch) {
  if (plugin()->create_texture == nullptr) GTEST_SKIP() << "this plugin has no textures";
  const Buffer<float> pixels(context(), ascending<float>(256));
  const ktune_image_info image{sizeof image, 2, {10, 4, 1}, 1, KTUNE_CHANNEL_FLOAT, 4, 0};
  const ktune_sampler_info sampler{sizeof sampler, 1, 0, KTUNE_EDGE_CLAMP};
  ktune_texture_info info{sizeof info, pixels.get(), 64 * sizeof(float), &image, &sampler};
  void* texture = nullptr;
  const auto create = [&] { check(plugin()->create_texture(context().get(), &info, &texture)); };
  const PluginError error = error_of(create);
  if (error.code() == KTUNE_ERROR_UNSUPPORTED) GTEST_SKIP() << error.what();
  ASSERT_EQ(error.code(), 0) << error.what();
  const Module module(context(), plugin().compile(request_for(R"(
    KERNEL sample(cudaTextureObject_t texture, float* out) {
      out[0] = tex2D<float>(texture, 3.0f, 2.5f);
      out[1] = tex2D<float>(texture, 50.0f, 50.0f);
    })",
                                                              {{"sample"}})));
  const Buffer<float> out(context(), 2);
  module.function("sample").launch({}, {texture, out});
  plugin()->release_texture(context().get(), texture);
  EXPECT_EQ(out.read(), (std::vector{130.5F, 201.0F}));
  info.pitch = 41;
  EXPECT_EQ(error_of(create).code(), KTUNE_ERROR_INVALID);
}

TEST_P(Modes, ATensorMapCopiesABoxAndFillsWhatLiesOutside) {
  if (plugin()->encode_tensor_map == nullptr) GTEST_SKIP() << "this plugin has no tensor maps";
  const Buffer<int> tensor(context(), ascending<int>(64));
  struct alignas(64) Map {
    std::array<char, 128> bytes;
  } map{};
  ktune_tensor_map_info info{sizeof info, tensor.get(), KTUNE_CHANNEL_SIGNED, 2, {6, 4}, {4, 64},
                             {4, 2},      {1, 1}};
  const auto encode = [&] { check(plugin()->encode_tensor_map(context().get(), &info, &map)); };
  const PluginError error = error_of(encode);
  if (error.code() == KTUNE_ERROR_UNSUPPORTED) GTEST_SKIP() << error.what();
  ASSERT_EQ(error.code(), 0) << error.what();
  const Module module(context(), plugin().compile(request_for(R"(
    struct alignas(64) Map { char bytes[128]; };
    KERNEL fetch(const __grid_constant__ Map map, int* out) {
      __shared__ alignas(128) int box[8];
      __shared__ unsigned long long barrier;
      const unsigned to = __cvta_generic_to_shared(box), at = __cvta_generic_to_shared(&barrier);
      asm volatile(
          "{ .reg .pred done; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async;"
          "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 32;"
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
          " [%0], [%2, {4, 1}], [%1];"
          "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra again; }"
          :: "r"(to), "r"(at), "l"(&map) : "memory");
      for (int i = 0; i < 8; ++i) out[i] = box[i];
    })",
                                                              {{"fetch"}})));
  const Buffer<int> out(context(), 8);
  module.function("fetch").launch({}, {map, out});
  EXPECT_EQ(out.read(), (std::vector{20, 21, 0, 0, 36, 37, 0, 0}));
  info.address = static_cast<char*>(info.address) + 4;
  EXPECT_EQ(error_of(encode).code(), KTUNE_ERROR_INVALID);
}

}  // namespace
}  // namespace ktune::conformance
