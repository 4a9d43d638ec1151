// Copies after launches on the application's own streams, which no other stream waits for.

#include "tests/api/fixture.hpp"
#include "tests/api/vendors.hpp"

namespace ktune::test {
namespace {

class ForeignStreams : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (!IsSkipped() && !is_opencl() && device().info().vendor != "NVIDIA")
      GTEST_SKIP() << "these streams need an OpenCL device or an NVIDIA GPU";
  }

  /// Calls `work` with a new stream, and destroys that without waiting for it.
  template <class Work>
  void on_new_stream(const Work& work) const {
    if (is_opencl()) {
      void* queue = cl<void*>("clCreateCommandQueue", device().native().context,
                              device().native().device, std::uint64_t{0}, nullptr);
      work(queue);
      cl<int>("clReleaseCommandQueue", queue);
      return;
    }
    constexpr unsigned non_blocking = 1;
    void* context = nullptr;
    void* stream = nullptr;
    ASSERT_EQ(cu("cuStreamGetCtx", Stream(device()).native(), &context), 0);
    ASSERT_EQ(cu("cuCtxPushCurrent_v2", context), 0);
    ASSERT_EQ(cu("cuStreamCreate", &stream, non_blocking), 0);
    work(stream);
    cu("cuStreamDestroy_v2", stream);
    cu("cuCtxPopCurrent_v2", &context);
  }
  static Launch alone_on(void* stream, int block = 1) {
    return Launch(Grid{1}, Block{block}).on(stream);
  }

  /// Takes some hundredths of a second before `statement`.
  static std::string slowly(const std::string& statement) {
    return "KERNEL void k(GLOBAL int* x) { if (THREAD != 0) return; "
           "volatile GLOBAL int* spin = x + 1; for (*spin = 0; *spin < 300000;) *spin += 1; " +
           statement + " }";
  }
};

TEST_F(ForeignStreams, PrecedeTheReadsAndWritesOfABuffer) {
  const Function function = get(slowly("x[0] += 1;"));
  Buffer<int> x = filled(2, 0);
  for (int launches = 1; launches < 4; ++launches) {
    on_new_stream([&](void* stream) { function.launch(alone_on(stream), x); });
    EXPECT_EQ(x.read()[0], launches);
  }
  on_new_stream([&](void* stream) {
    function.launch(alone_on(stream), x);
    x.write(std::vector{50});
  });
  device().synchronize();
  EXPECT_EQ(x.read()[0], 50);
}

TEST_F(ForeignStreams, AreFollowedHoweverManyThereAre) {
  const Function function = get("KERNEL void k(GLOBAL int* x, int i) { x[i] = 1; }");
  const Buffer<int> x = filled(100, 0);
  for (int i = 0; i < 100; ++i)
    on_new_stream([&](void* stream) { function.launch(alone_on(stream), x, i); });
  EXPECT_THAT(x.read(), Each(1));
}

TEST_F(ForeignStreams, PrecedeTheReadsWritesAndHandoversOfAVariable) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL cannot reach a module's variables";
  const Function function = get("__constant__ int step; __device__ int total;" +
                                slowly("atomicAdd(&total, step * block_size_x);"));
  const Buffer<int> x = filled(2, 0);
  const Buffer<int> y = filled(2, 0);
  set_variable(function, "step", 1);
  for (int round = 0; round < 3; ++round) {
    for (const int block : {1, 10}) {
      on_new_stream([&](void* stream) {
        for (int i = 0; i < 2; ++i) function.launch(alone_on(stream, block), block == 1 ? x : y);
      });
    }
  }
  set_variable(function, "step", 1000);
  on_new_stream([&](void* stream) { function.launch(alone_on(stream), x); });
  EXPECT_EQ(variable<int>(function, "total"), 1066);
}

}  // namespace
}  // namespace ktune::test
