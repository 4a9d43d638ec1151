// Streams, events, copies, waiting, and a context's life.

#include <ctime>
#include <functional>
#include <numeric>

#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

class Streams : public OnDevice {
 protected:
  /// Takes time in proportion to `rounds`, and then adds 1 to each element.
  Function slow_increment() const {
    return get(R"(KERNEL void k(GLOBAL int* x, int rounds) {
      unsigned noise = x[INDEX];
      for (int i = 0; i < rounds; ++i) noise = (noise * 1664525u + 1013904223u) ^ (noise >> 7);
      x[INDEX] += 1;
      x[256 + INDEX] = noise;
    })");
  }
  /// The rounds with which it takes 50 to 200 ms.
  int rounds_for_a_long_launch(const Function& function) const {
    const Buffer<int> x = filled(512, 0);
    const Plan plan = function.plan(Range{256});
    int rounds = 1 << 10;
    // One long time proves nothing, for the core may have been busy with something else.
    for (int long_times = 0; long_times < 3 && rounds < 1 << 28;) {
      long_times = plan.time(x, rounds) < 50 ? 0 : long_times + 1;
      if (long_times == 0) rounds *= 4;
    }
    return rounds;
  }
};

TEST_F(Streams, APartRefersToItsBuffer) {
  const Stream stream(device());
  const Buffer<int> whole = filled(4096, 1);
  {
    const Buffer<int> rest = whole.part(1024, 3072);
    const Buffer<int> inner = rest.part(1024, 512);
    slow_increment().launch(Launch(Range{256}).on(stream), inner, 0);
    whole.part(0, 512).copy_async(inner, stream);
  }
  const std::vector<int> got = whole.read();
  EXPECT_EQ((std::vector{got[0], got[512], got[2047], got[2048]}), (std::vector{2, 1, 1, 2}));
  EXPECT_THROW(whole.part(4000, 97), InputError);
}

TEST_F(Streams, CopiesOfPinnedMemoryTakeTheirTurn) {
  const Function function = slow_increment();
  const Stream stream(device());
  const Pinned<int> in(device(), 256);
  const Pinned<int> out(device(), 255);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(in.data()) % 128, 0);
  std::iota(in.begin(), in.end(), 0);
  Buffer<int> x = filled(512, -1);
  x.write_async(in, stream);
  function.launch(Launch(Range{256}).on(stream), x, 1000);
  x.read_async(out, stream, 1);
  stream.synchronize();
  for (int i = 0; i < 255; ++i) ASSERT_EQ(out[i], i + 2);

  EXPECT_THAT([&] { x.write_async(in, stream, 257); },
              ThrowsMessage<InputError>(HasSubstr("the buffer has 2048")));
  EXPECT_THROW(Pinned<double>(device(), SIZE_MAX / 16), DeviceError);
  EXPECT_EQ(Pinned<int>(device(), 0).size(), 0);
  if (device().id() != "host") {
    EXPECT_THROW(x.write_async(in, Stream(Device::select("host"))), InputError);
  }
}

TEST_F(Streams, AnEventOrdersOneStreamAfterAnother) {
  const Function function = slow_increment();
  const int rounds = rounds_for_a_long_launch(function);
  const Stream first(device());
  const Stream second(device());
  const Buffer<int> x = filled(512, 0);
  const Pinned<int> out(device(), 256);
  const Event start(first);
  function.launch(Launch(Range{256}).on(first), x, rounds);
  const Event stop(first);
  second.wait(stop);
  x.read_async(out, second);
  const Event copied(second);
  copied.synchronize();
  EXPECT_TRUE(copied.done() && stop.done());
  EXPECT_THAT(std::vector(out.begin(), out.end()), Each(1));
  EXPECT_GT(stop.milliseconds_since(start), 1);
  if (device().id() != "host") {
    const Event elsewhere(Device::select("host"));
    second.wait(elsewhere);
    EXPECT_THROW(stop.milliseconds_since(elsewhere), InputError);
  }
}

TEST_F(Streams, ABlockingWaitLeavesTheCoreFree) {
  if (device().id() == "host") GTEST_SKIP() << "the host's launches run on the calling thread";
  const Function function = slow_increment();
  const int rounds = rounds_for_a_long_launch(function);
  const Buffer<int> x = filled(512, 0);
  const Stream stream(device());
  const auto busy_share = [&](const Stream& on, const std::function<void()>& wait) {
    const auto seconds = [](clockid_t clock) {
      timespec time{};
      clock_gettime(clock, &time);
      return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    };
    const double wall = seconds(CLOCK_MONOTONIC);
    const double busy = seconds(CLOCK_THREAD_CPUTIME_ID);
    function.launch(Launch(Range{256}).on(on), x, rounds);
    wait();
    return (seconds(CLOCK_THREAD_CPUTIME_ID) - busy) / (seconds(CLOCK_MONOTONIC) - wall);
  };
  device().set_blocking(true);
  EXPECT_LT(busy_share(stream, [&] { stream.synchronize(); }), 0.5);
  EXPECT_LT(busy_share(stream, [&] { device().synchronize(); }), 0.5);
  EXPECT_LT(busy_share(stream, [&] { Event(stream).synchronize(); }), 0.5);
  EXPECT_LT(busy_share({device(), nullptr}, [&] { EXPECT_EQ(x.read()[0], 4); }), 0.5);
  device().set_blocking(false);
}

TEST_F(Streams, ACacheConfigHoldsWhereTheDeviceHasOne) {
  const Function function = slow_increment();
  const Buffer<int> x = filled(512, 0);
  device().set_cache_config(CacheConfig::l1);
  EXPECT_EQ(device().cache_config(),
            device().info().limits.has_cache_config ? CacheConfig::l1 : CacheConfig::none);
  function.launch(Range{256}, x, 1);
  device().set_cache_config(CacheConfig::none);
  EXPECT_EQ(device().cache_config(), CacheConfig::none);
  EXPECT_EQ(x.read()[0], 1);
}

TEST_F(Streams, AContextIsSharedAndCanBeReleased) {
  EXPECT_EQ(Device::select(device().id()), device());
  const auto refused = ThrowsMessage<InputError>(HasSubstr("still used"));
  const auto release = [&] { device().release(); };
  {
    const Function function = slow_increment();
    EXPECT_THAT(release, refused);
    const Buffer<int> x = filled(512, 0);
    function.launch(Range{256}, x, 1);
    EXPECT_EQ(x.read()[0], 1);
  }
  {
    const Stream stream(device());
    EXPECT_THAT(release, refused);
  }
  {
    const Buffer<int> x = filled(1, 0);
    EXPECT_THAT(release, refused);
  }
  // Only the session has the function now.
  release();
  release();
  const Buffer<int> x = filled(512, 0);
  slow_increment().launch(Range{256}, x, 1);
  EXPECT_EQ(x.read()[0], 1);
  EXPECT_EQ(session.stats().compiled, 1);
  EXPECT_LE(device().free_bytes().value_or(0), device().info().memory_bytes);
}

TEST_F(Streams, StructuresArriveWholeAndBuffersAreAligned) {
  struct Mixed {
    short tag;
    float parts[3];
    int last;
  };
  const Function function = get(R"(
    typedef struct { short tag; float parts[3]; int last; } Mixed;
    KERNEL void k(char c, Mixed m, GLOBAL int* out) {
      out[0] = c + m.tag + (int)m.parts[2] + m.last;
      out[1] = (int)((size_t)out % 128);
    })");
  for (const std::size_t count : {2, 3, 1001}) {
    const Buffer<int> out = filled(count, -1);
    function.launch(Grid{1}, Block{1}, 1, Mixed{20, {0, 0, 300}, 4000}, out);
    EXPECT_THAT(out.read(), testing::IsSupersetOf({4321, 0}));
  }
  EXPECT_THAT([&] { function.launch(Grid{1}, Block{1}, 1, std::array<int, 4>{}, filled(2, 0)); },
              ThrowsMessage<InputError>(HasSubstr("\"m\"")));
}

TEST_F(Streams, AKernelsWriteToAVariableCanBeRead) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL cannot reach a module's variables";
  const Function function = get("__device__ int total = 5; KERNEL void k(int n) { total += n; }");
  int total = 0;
  const auto bytes = std::as_writable_bytes(std::span(&total, 1));
  function.launch(Grid{1}, Block{1}, 2);
  function.read_variable("total", bytes);
  EXPECT_EQ(total, 7);
  total = 100;
  function.write_variable("total", bytes);
  function.launch(Grid{1}, Block{1}, 3);
  function.read_variable("total", bytes);
  EXPECT_EQ(total, 103);
  EXPECT_THAT([&] { function.read_variable("absent", bytes); },
              ThrowsMessage<Error>(HasSubstr("absent")));
}

}  // namespace
}  // namespace ktune::test
