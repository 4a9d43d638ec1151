// What kernels see and do, in each language.

#include <algorithm>

#include "tests/conformance/suite.hpp"

namespace ktune::conformance {
namespace {

constexpr std::uint32_t cxx_kernels = KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP;
constexpr std::uint32_t plain_functions = KTUNE_LANGUAGE_C | KTUNE_LANGUAGE_CXX;

/// As in kernels/common.inc.
struct Mixed {
  std::int16_t tag;
  std::int64_t big;
  float parts[3];
};

class Kernel : public DeviceTest {
 protected:
  static void expect_every_thread_in_place(const Shape& shape) {
    const auto [width, height, depth] = shape.block;
    std::vector<int> expected_threads;
    std::vector<int> expected_blocks;
    const auto packed = [](auto x, auto y, auto z) {
      return static_cast<int>(x << 16 | y << 8 | z);
    };
    for (unsigned z = 0; z < shape.grid[2] * depth; ++z) {
      for (unsigned y = 0; y < shape.grid[1] * height; ++y) {
        for (unsigned x = 0; x < shape.grid[0] * width; ++x) {
          expected_threads.push_back(packed(x % width, y % height, z % depth));
          expected_blocks.push_back(packed(x / width, y / height, z / depth));
        }
      }
    }
    const Buffer<int> threads(context(), expected_threads.size());
    const Buffer<int> blocks(context(), expected_blocks.size());
    kernel("locate").launch(shape, {threads, blocks});
    EXPECT_EQ(threads.read(), expected_threads);
    EXPECT_EQ(blocks.read(), expected_blocks);
  }

  /// OpenCL has __local arguments where the others have dynamic shared memory.
  static void expect_reversal_through(std::size_t shared_bytes) {
    const int count = static_cast<int>(shared_bytes / sizeof(int));
    auto expected = ascending<int>(2 * count);
    const Buffer<int> values(context(), expected);
    Shape shape = linear(2, 64);
    std::vector<Argument> arguments = {values, count};
    if (in_opencl()) {
      arguments.emplace_back(Local{shared_bytes});
    } else {
      shape.shared_bytes = shared_bytes;
    }
    kernel("reverse").launch(shape, arguments);
    std::reverse(expected.begin(), expected.begin() + count);
    std::reverse(expected.begin() + count, expected.end());
    EXPECT_EQ(values.read(), expected) << shared_bytes << " bytes";
  }
};
INSTANTIATE_TEST_SUITE_P(, Kernel, testing::ValuesIn(on_devices(kernel_languages())), label_of);

TEST_P(Kernel, GetsScalarsStructuresAndAlignedOrNullBuffers) {
  constexpr std::int64_t big = (std::int64_t{1} << 40) + 3;
  const Buffer<int> present(context(), std::vector{77});
  const Buffer<std::int64_t> out(context(), 9);
  const auto echo = [&](const Argument& maybe) {
    kernel("echo").launch({}, {std::int8_t{-5}, -big, std::int16_t{-300}, Mixed{9, big, {1, 2, 3}},
                               2.25F, maybe, out});
    return out.read();
  };
  EXPECT_EQ(echo(present), (std::vector<std::int64_t>{-5, -big, -300, 9, big, 3, 9, 77, 0}));
  EXPECT_EQ(echo(nullptr).at(7), -1);
}

TEST_P(Kernel, ReportsParameterSizesOrZero) {
  if (plugin()->get_parameter_size == nullptr) GTEST_SKIP() << "this plugin does not know them";
  const Function echo = kernel("echo");
  const std::size_t sizes[] = {1, 8, 2, sizeof(Mixed), 4, 8, 8, 0};
  for (std::uint32_t i = 0; i < std::size(sizes); ++i) {
    const std::size_t size = plugin()->get_parameter_size(echo.get(), i);
    EXPECT_TRUE(size == 0 || size == sizes[i]) << "parameter " << i << ": " << size;
  }
}

TEST_P(Kernel, KnowsItsPlaceInOneTwoAndThreeDimensions) {
  expect_every_thread_in_place(linear(5, 33));
  expect_every_thread_in_place({.dimensions = 2, .grid = {3, 2, 1}, .block = {8, 5, 1}});
  expect_every_thread_in_place({.dimensions = 3, .grid = {2, 3, 4}, .block = {4, 2, 3}});
}

TEST_P(Kernel, RunsWithItsLargestBlock) {
  const auto threads = static_cast<std::uint32_t>(kernel("locate").resources().max_threads);
  ASSERT_LE(threads, device().info.max_threads);
  expect_every_thread_in_place(linear(2, std::min(threads, device().info.max_block[0])));
}

TEST_P(Kernel, SharesMemoryAcrossBarriersUnderEveryCacheConfiguration) {
  const Buffer<int> values(context(), ascending<int>(3 * 64));
  const bool configurable = (device().info.features & KTUNE_DEVICE_HAS_CACHE_CONFIG) != 0;
  const std::uint32_t last = configurable ? KTUNE_CACHE_PREFER_EQUAL : KTUNE_CACHE_PREFER_NONE;
  Shape shape = linear(3, 64);
  for (shape.cache_config = 0; shape.cache_config <= last; ++shape.cache_config) {
    const Buffer<int> sums(context(), 3);
    kernel("sum_blocks").launch(shape, {values, sums});
    EXPECT_EQ(sums.read(), (std::vector{2016, 6112, 10208})) << shape.cache_config;
  }
}

TEST_P(Kernel, CountsWithAtomicsThoughHintedNotToCooperate) {
  const Buffer<int> values(context(), ascending<int>(40 * 96));
  const Buffer<int> total(context(), 1);
  kernel("count_odd").launch(linear(40, 96), {values, total});
  EXPECT_EQ(total.read(), std::vector{40 * 48});
}

TEST_P(Kernel, GetsSharedMemoryOfAnySizeThatTheDeviceHas) {
  constexpr std::size_t kib = 1024;
  const std::size_t fixed = std::max<std::int64_t>(kernel("reverse").resources().shared_bytes, 0);
  const std::size_t most = std::min(device().info.max_shared_bytes - fixed, 256 * kib) / kib * kib;
  for (const std::size_t bytes : {kib, most, 2 * kib, most}) expect_reversal_through(bytes);
}

TEST_P(Kernel, ReportsResourcesAndLaunchBounds) {
  const Function function = kernel("sum_blocks");
  const ktune_resources resources = function.resources();
  EXPECT_EQ(resources.max_threads, 64);
  EXPECT_TRUE(resources.registers == -1 || resources.registers > 0) << resources.registers;
  EXPECT_TRUE(resources.shared_bytes == -1 || resources.shared_bytes >= 256)
      << resources.shared_bytes;
  EXPECT_GE(resources.local_bytes, -1);
  if (plugin()->get_native_function != nullptr) {
    EXPECT_NE(plugin()->get_native_function(function.get()), nullptr);
  }
}

using CxxKernel = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, CxxKernel, testing::ValuesIn(on_devices(cxx_kernels)), label_of);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(CxxKernel);

TEST_P(CxxKernel, MayBeMangledNamespacedOrATemplateInstance) {
  const Buffer<int> out(context(), 1);
  kernel("mangled").launch({}, {out});
  EXPECT_EQ(out.read(), std::vector{1});
  kernel("outer::inner::mangled").launch({}, {out});
  EXPECT_EQ(out.read(), std::vector{2});
  kernel("outer::scale<int, 2>").launch({}, {out, 21});
  EXPECT_EQ(out.read(), std::vector{42});
  const Buffer<double> real(context(), 1);
  kernel("outer::scale<double, 3>").launch({}, {real, 0.5});
  EXPECT_EQ(real.read(), std::vector{1.5});
}

TEST_P(CxxKernel, SharesNoVariablesWithAModuleOfTheSameBytes) {
  const Buffer<int> out(context(), 1);
  const auto bump = [&](const Module& module) {
    module.function("bump").launch({}, {0, out});
    return out.read().at(0);
  };
  const Module first(context(), common_binary());
  EXPECT_EQ(bump(first), 6);
  EXPECT_EQ(bump(Module(context(), common_binary())), 6);
  EXPECT_EQ(bump(Module(context(), common_binary())), 6);
  EXPECT_EQ(bump(first), 7);
}

TEST_P(CxxKernel, HasVariablesThatTheHostReadsAndWrites) {
  if (plugin()->get_variable == nullptr) GTEST_SKIP() << "this plugin finds no variables";
  const Module module(context(), common_binary());
  const Variable increments = module.variable("increments");
  const Variable counter = module.variable("counter");
  ASSERT_EQ(increments.size, 4 * sizeof(int));
  ASSERT_EQ(counter.size, sizeof(int));
  int value = 100;
  context().write(increments.memory, 2 * sizeof value, &value, sizeof value);
  const Buffer<int> out(context(), 1);
  module.function("bump").launch({}, {2, out});
  context().read(&value, counter.memory, 0, sizeof value);
  EXPECT_EQ(value, 106);
  EXPECT_PRED2(contains, error_of([&] { module.variable("absent"); }).what(), "absent");
}

TEST_P(CxxKernel, HasVariablesThatAreCopiedInTheirStreamsOrder) {
  if (plugin()->get_variable == nullptr || plugin()->copy_async == nullptr)
    GTEST_SKIP() << "this plugin copies no variables on a stream";
  const Module first(context(), common_binary());
  const Module second(context(), common_binary());
  const Buffer<int> out(context(), 1);
  first.function("bump").launch({}, {0, out});
  check(plugin()->copy_async(context().get(), second.variable("counter").memory,
                             first.variable("counter").memory, 0, sizeof(int), nullptr));
  second.function("bump").launch({}, {0, out});
  EXPECT_EQ(out.read(), std::vector{7});
}

using PlainFunction = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, PlainFunction, testing::ValuesIn(on_devices(plain_functions)), label_of);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(PlainFunction);

TEST_P(PlainFunction, IsCalledOnceWhateverTheGrid) {
  // Neither source is valid in the other language.
  const bool in_c = GetParam().language == KTUNE_LANGUAGE_C;
  const std::string entry = in_c ? "add" : "sums::add<double>";
  const char* source =
      in_c ? "void add(double* restrict sum, int new, double b) { *sum += new * b; }\n"
           : "namespace sums {\n"
             "template <class T> void add(T* sum, int a, T b) { *sum += a * b; }\n"
             "}\n";
  const Module module(context(), plugin().compile({GetParam().target,
                                                   GetParam().language,
                                                   source,
                                                   {{entry, false, {"void*", "int", "double"}}}}));
  const Buffer<double> sum(context(), 1);
  module.function(entry).launch(linear(8, 1), {sum, 3, 0.5});
  EXPECT_EQ(sum.read(), std::vector{1.5});
  EXPECT_GT(module.function(entry).time({}, {sum, 1, 0.25}), 0);
  EXPECT_EQ(sum.read(), std::vector{1.75});
}

}  // namespace
}  // namespace ktune::conformance
