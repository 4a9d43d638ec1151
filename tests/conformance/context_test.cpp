// Devices, memory, streams and modules.

#include <algorithm>
#include <cmath>
#include <future>

#include "tests/conformance/suite.hpp"

namespace ktune::conformance {
namespace {

constexpr int length = 256;

class Runtime : public DeviceTest {
 protected:
  static void advance(const Function& function, const Buffer<unsigned>& values, unsigned step,
                      ktune_stream stream = nullptr) {
    function.launch(linear(length / 64, 64, stream), {values, step, length});
  }
  /// What zeros become after the steps `first` to `last`, in that order.
  static std::vector<unsigned> advanced(unsigned first, unsigned last) {
    unsigned value = 0;
    for (unsigned step = first; step <= last; ++step) value = value * 3 + step;
    return std::vector<unsigned>(length, value);
  }
};
INSTANTIATE_TEST_SUITE_P(, Runtime, testing::ValuesIn(on_devices(usual_language())), label_of);

TEST_P(Runtime, DescribesTheDevice) {
  const ktune_device_info& info = device().info;
  EXPECT_EQ(info.struct_size, sizeof info);
  EXPECT_NE(device().name, "");
  EXPECT_NE(device().driver, "");
  const std::string& address = device().pci_address;
  EXPECT_TRUE(address.empty() || (address.size() == 12 && address[4] == ':' && address[10] == '.'))
      << address;
  EXPECT_TRUE(info.type >= KTUNE_DEVICE_GPU && info.type <= KTUNE_DEVICE_OTHER);
  EXPECT_TRUE(info.max_allocation_bytes > 0 && info.max_allocation_bytes <= info.memory_bytes);
  EXPECT_GT(info.compute_units, 0U);
  EXPECT_TRUE(info.gflops > 0 && std::isfinite(info.gflops));
  EXPECT_GT(info.max_shared_bytes, 0U);
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_TRUE(info.max_block[axis] > 0 && info.max_block[axis] <= info.max_threads);
    EXPECT_GT(info.max_grid[axis], 0U);
    EXPECT_GE(info.max_items[axis], info.max_block[axis]);
  }
  for (const std::string& target : device().targets) {
    EXPECT_EQ(plugin().describe_target(target).name, target);
  }
}

TEST_P(Runtime, ReadsAndWritesAtOffsets) {
  auto expected = ascending<char>(101);
  const Buffer<char> buffer(context(), expected);
  context().write(buffer.get(), 13, "ktune", 5);
  std::copy_n("ktune", 5, &expected[13]);
  EXPECT_EQ(buffer.read(), expected);
  std::string part = "....";
  context().read(part.data(), buffer.get(), 15, 3);
  EXPECT_EQ(part, "une.");
}

TEST_P(Runtime, CopiesNoMoreThanAsked) {
  const Buffer<int> from(context(), std::vector{1, 2, 3, 4});
  const Buffer<int> to(context(), 4);
  check(plugin()->copy(context().get(), to.get(), from.get(), 3 * sizeof(int)));
  EXPECT_EQ(to.read(), (std::vector{1, 2, 3, 0}));
}

TEST_P(Runtime, RefusesMoreMemoryThanItHasAndCarriesOn) {
  for (const std::size_t size : {device().info.memory_bytes * 16, SIZE_MAX - 1}) {
    const PluginError error = error_of([&] { context().allocate(size); });
    EXPECT_EQ(error.code(), KTUNE_ERROR_OUT_OF_MEMORY) << size << ": " << error.what();
  }
  const Buffer<unsigned> values(context(), length);
  advance(kernel("advance"), values, 1);
  EXPECT_EQ(values.read(), advanced(1, 1));
}

TEST_P(Runtime, RunsEachStreamInOrder) {
  const Function function = kernel("advance");
  const Owned<void> streams[] = {nullptr, context().create_stream(), context().create_stream()};
  const Buffer<unsigned> values[] = {{context(), length}, {context(), length}, {context(), length}};
  for (unsigned step = 1; step <= 10; ++step) {
    for (unsigned i = 0; i < 3; ++i) advance(function, values[i], step + i, streams[i].get());
  }
  context().synchronize(streams[1].get());
  advance(function, values[1], 12, streams[2].get());
  context().synchronize();
  advance(function, values[2], 13, streams[1].get());
  EXPECT_EQ(values[0].read(), advanced(1, 10));
  EXPECT_EQ(values[1].read(), advanced(2, 12));
  EXPECT_EQ(values[2].read(), advanced(3, 13));
}

TEST_P(Runtime, CopiesFollowTheWorkOnEveryStream) {
  const Function function = kernel("advance");
  const Owned<void> stream = context().create_stream();
  const Buffer<unsigned> values(context(), length);
  const Buffer<unsigned> copy(context(), length);
  for (unsigned step = 1; step <= 10; ++step) advance(function, values, step, stream.get());
  check(plugin()->copy(context().get(), copy.get(), values.get(), values.bytes()));
  for (unsigned step = 1; step <= 10; ++step) advance(function, values, step, stream.get());
  context().write(values.get(), 0, advanced(1, 2).data(), values.bytes());
  advance(function, values, 3, stream.get());
  EXPECT_EQ(values.read(), advanced(1, 3));
  EXPECT_EQ(copy.read(), advanced(1, 10));
}

TEST_P(Runtime, FinishesWorkWhoseHandlesWereReleased) {
  const Buffer<int> sums(context(), 2);
  {
    const Module module(context(), common_binary());
    const Buffer<int> ones(context(), std::vector(128, 1));
    module.function("sum_blocks").launch(linear(2, 64), {ones, sums});
  }
  EXPECT_EQ(sums.read(), (std::vector{64, 64}));
}

TEST_P(Runtime, TimesALaunchThatRunsOnce) {
  const Owned<void> stream = context().create_stream();
  const Buffer<unsigned> values(context(), length);
  unsigned step = 0;
  for (ktune_stream on : {ktune_stream{}, stream.get()}) {
    const double time =
        kernel("advance").time(linear(length / 64, 64, on), {values, ++step, length});
    EXPECT_TRUE(time > 0 && std::isfinite(time)) << time;
  }
  EXPECT_EQ(values.read(), advanced(1, 2));
}

TEST_P(Runtime, ServesSeveralThreadsAtOnce) {
  const Module module(context(), common_binary());
  const Context& shared = context();
  const auto work = [&](unsigned first) {
    const Function function = module.function("advance");
    const Owned<void> stream = first % 2 == 0 ? shared.create_stream() : nullptr;
    const Buffer<unsigned> values(shared, length);
    for (unsigned step = first; step < 40; ++step) advance(function, values, step, stream.get());
    function.time(linear(length / 64, 64, stream.get()), {values, 40U, length});
    return values.read();
  };
  std::vector<std::future<std::vector<unsigned>>> results(4);
  for (unsigned i = 0; i < 4; ++i) results[i] = std::async(std::launch::async, work, i + 1);
  for (unsigned i = 0; i < 4; ++i) EXPECT_EQ(results[i].get(), advanced(i + 1, 40));
}

TEST_P(Runtime, RefusesWhatIsNotABinary) {
  for (const std::string& bytes : {std::string("?"), std::string(4096, 'x')}) {
    const PluginError error = error_of([&] { Module(context(), Binary{bytes}); });
    EXPECT_NE(error.code(), 0);
    EXPECT_STRNE(error.what(), "");
  }
  EXPECT_NE(Module(context(), common_binary()).get(), nullptr);
}

TEST_P(Runtime, NamesAnUnknownSymbol) {
  const PluginError error = error_of([] { kernel("absent_kernel"); });
  EXPECT_NE(error.code(), 0);
  EXPECT_PRED2(contains, error.what(), "absent_kernel");
}

TEST_P(Runtime, WorksInAnAdoptedContext) {
  if (plugin()->adopt_context == nullptr) GTEST_SKIP() << "this plugin adopts no contexts";
  const Owned<void> stream = context().create_stream();
  ktune_native native = context().native();
  native.stream = stream.get();
  const Buffer<unsigned> values(context(), length);
  {
    const Context adopted(plugin(), native);
    EXPECT_EQ(adopted.index(), device().index);
    EXPECT_EQ(adopted.native().context, native.context);
    EXPECT_EQ(adopted.native().device, native.device);
    EXPECT_EQ(adopted.native().stream, native.stream);
    const Module module(adopted, common_binary());
    advance(module.function("advance"), values, 1);
    adopted.synchronize();
  }
  // The handles still belong to their owner.
  advance(kernel("advance"), values, 2, stream.get());
  EXPECT_EQ(values.read(), advanced(1, 2));
}

TEST_P(Runtime, AdoptsAContextOrAStreamAlone) {
  const ktune_native whole = context().native();
  if (plugin()->adopt_context == nullptr || whole.context == nullptr) {
    GTEST_SKIP() << "this plugin has no native contexts";
  }
  const Owned<void> stream = context().create_stream();
  for (const ktune_native& part : {ktune_native{sizeof whole, whole.context, nullptr, nullptr},
                                   ktune_native{sizeof whole, nullptr, nullptr, stream.get()}}) {
    const Context adopted(plugin(), part);
    EXPECT_EQ(adopted.index(), device().index);
    EXPECT_EQ(adopted.native().context, whole.context);
    EXPECT_EQ(Buffer<int>(adopted, std::vector{7}).read(), std::vector{7});
  }
}

TEST_P(Runtime, LaunchesASpecializedBinaryWithAnyBlock) {
  if ((device().info.features & KTUNE_DEVICE_NEEDS_SPECIALIZE) == 0) {
    GTEST_SKIP() << "this device's driver compiles nothing at a launch";
  }
  ASSERT_NE(plugin()->specialize, nullptr);
  Binary binary = plugin().compile(
      request_for("KERNEL width(GLOBAL int* out) { out[ITEM(0)] = THREADS(0); }\n", {{"width"}}));
  binary = plugin().specialize(GetParam().target, binary, {8, 1, 1});
  binary = plugin().specialize(GetParam().target, binary, {8, 1, 1, 16, 1, 1});
  const Module module(context(), binary);
  const Buffer<int> out(context(), 32);
  for (const int block : {8, 16, 32}) {
    module.function("width").launch(linear(32 / block, block), {out});
    EXPECT_EQ(out.read(), std::vector(32, block));
  }
}

}  // namespace
}  // namespace ktune::conformance
