// Launches while the application captures a CUDA graph.

#include <functional>

#include "tests/api/fixture.hpp"
#include "tests/api/vendors.hpp"

namespace ktune::test {
namespace {

class Graphs : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    if (is_opencl() || device().info().vendor != "NVIDIA")
      GTEST_SKIP() << "graphs need an NVIDIA GPU, through CUDA or HIP";
  }

  /// Captures `work` in the strictest mode, and runs the graph three times.
  static void capture_and_replay(
      const Stream& stream, const std::function<void()>& work,
      const std::function<void()>& before_replay = [] {}) {
    void* context = nullptr;
    void* graph = nullptr;
    void* executable = nullptr;
    ASSERT_EQ(cu("cuStreamGetCtx", stream.native(), &context), 0);
    ASSERT_EQ(cu("cuCtxPushCurrent_v2", context), 0);
    EXPECT_EQ(cu("cuStreamBeginCapture_v2", stream.native(), 0), 0);
    EXPECT_NO_THROW(work());
    EXPECT_EQ(cu("cuStreamEndCapture", stream.native(), &graph), 0);
    if (graph != nullptr) {
      EXPECT_EQ(cu("cuGraphInstantiateWithFlags", &executable, graph, 0ULL), 0);
      for (int i = 0; i < 3; ++i) {
        before_replay();
        EXPECT_EQ(cu("cuGraphLaunch", executable, stream.native()), 0);
      }
      EXPECT_EQ(cu("cuStreamSynchronize", stream.native()), 0);
      cu("cuGraphExecDestroy", executable);
      cu("cuGraphDestroy", graph);
    }
    cu("cuCtxPopCurrent_v2", &context);
  }
};

TEST_F(Graphs, RecordALaunchThatWasMadeBefore) {
  const Function function = get("KERNEL void k(int* x) { x[INDEX] += 1; }");
  const Buffer<int> x = filled(256, 0);
  const Stream stream(device());
  function.launch(Range{256}, x);
  device().synchronize();
  capture_and_replay(stream, [&] { function.launch(Launch(Range{256}).on(stream), x); });
  EXPECT_THAT(x.read(), Each(4));
}

TEST_F(Graphs, RecordAStepWhoseWorkspaceOutlastsLaterCalls) {
  const char* source = R"(
    __global__ void put(int* tmp, int n) { if (threadIdx.x < n) tmp[threadIdx.x] = n; }
    __global__ void add(int* x, const int* tmp, int n) { if (threadIdx.x < n) x[threadIdx.x] += tmp[threadIdx.x]; })";
  const Step step("both", {Kernel::from_source(source, "put"), Kernel::from_source(source, "add")},
                  {}, [](Launches& launches, View<int> x, int n, int room) {
                    const View<int> tmp = launches.workspace<int>(room);
                    launches.launch("put", Launch(Grid{1}, Block{n}), tmp, n);
                    launches.launch("add", Launch(Grid{1}, Block{n}), x, tmp, n);
                  });
  const Stream stream(device());
  const StepFunction function = session.get(step, device()).on(stream);
  const Buffer<int> x = filled(32, 0);
  const Buffer<int> other = filled(64, 0);
  const StepPlan plan = function.plan(x, 32, 32);
  capture_and_replay(
      stream,
      [&] {
        function.launch(x, 32, 32);
        plan.launch();
      },
      [&] { function.launch(other, 64, 1 << 20); });
  EXPECT_THAT(x.read(), Each(6 * 32));
  EXPECT_THAT(other.read(), Each(3 * 64));
}

TEST_F(Graphs, RecordAFirstLaunchThatLoadsAModuleAndOptsInToSharedMemory) {
  const Function function = get(R"(KERNEL void k(int* x) {
    extern __shared__ int room[];
    room[15000 + THREAD] = block_size_x;
    x[INDEX] += room[15000 + THREAD];
  })");
  const Buffer<int> x = filled(24, 0);
  const Stream stream(device());
  capture_and_replay(
      stream, [&] { function.launch(Launch(Grid{1}, Block{24}).on(stream).shared(60 << 10), x); });
  EXPECT_THAT(x.read(), Each(72));
}

TEST_F(Graphs, RecordAFirstLaunchWhoseNewModuleNeedsItsVariables) {
  const Function function =
      get("__constant__ int base; KERNEL void k(int* x) { x[INDEX] += base + block_size_x; }");
  const int base = 1000;
  function.write_variable("base", std::as_bytes(std::span(&base, 1)));
  const Buffer<int> x = filled(7, 0);
  const Stream stream(device());
  capture_and_replay(stream, [&] { function.launch(Launch(Grid{1}, Block{7}).on(stream), x); });
  EXPECT_THAT(x.read(), Each(3021));
}

// Each block gets a binary of its own.
constexpr const char* counting = R"(__device__ int total;
  __global__ void add() { if (threadIdx.x == 0) atomicAdd(&total, block_size_x); }
  __global__ void sum(int* out) { if (threadIdx.x == 0) *out += total + block_size_x; })";

TEST_F(Graphs, ShareAVariableThatTheyWriteWithLaterLaunches) {
  const Function add = session.get(Kernel::from_source(counting, "add"), device());
  const Stream stream(device());
  const auto step = [&](int block) { add.launch(Launch(Grid{1}, Block{block}).on(stream)); };
  step(1);
  capture_and_replay(
      stream,
      [&] {
        step(10);
        step(100);
      },
      [&] { step(1000); });
  step(2);
  EXPECT_EQ(variable<int>(add, "total"), 3333);
}

TEST_F(Graphs, SeeWhatLaterLaunchesWriteToAVariable) {
  const Function add = session.get(Kernel::from_source(counting, "add"), device());
  const Function sum = session.get(Kernel::from_source(counting, "sum"), device());
  const Buffer<int> out = filled(1, 0);
  const Stream stream(device());
  capture_and_replay(
      stream, [&] { sum.launch(Launch(Grid{1}, Block{1}).on(stream), out); },
      [&] { add.launch(Launch(Grid{1}, Block{100}).on(stream)); });
  EXPECT_THAT(out.read(), Each(603));
}

TEST_F(Graphs, LoseNoUpdateOfAVariableOnTheirBranches) {
  const Function add = session.get(Kernel::from_source(counting, "add"), device());
  const Stream stream(device());
  const Stream branch(device());
  capture_and_replay(stream, [&] {
    branch.wait(Event(stream));
    for (int i = 0; i < 5; ++i) {
      add.launch(Launch(Grid{1000}, Block{1}).on(stream));
      add.launch(Launch(Grid{1000}, Block{2}).on(branch));
    }
    stream.wait(Event(branch));
  });
  EXPECT_EQ(variable<int>(add, "total"), 45000);
}

TEST_F(Graphs, RecordCopiesAndAForkToAnotherStream) {
  const Function function = get("KERNEL void k(int* x) { x[INDEX] += 1; }");
  Buffer<int> x = filled(256, -1);
  const Pinned<int> host(device(), 256);
  std::ranges::fill(host, 10);
  const Stream stream(device());
  const Stream branch(device());
  capture_and_replay(stream, [&] {
    x.write_async(host, stream);
    branch.wait(Event(stream));
    function.launch(Launch(Range{256}).on(branch), x);
    stream.wait(Event(branch));
    x.read_async(host, stream);
  });
  EXPECT_THAT(std::vector(host.begin(), host.end()), Each(13));
}

TEST_F(Graphs, PutOffTheTuningOfAFirstLaunch) {
  const Session eager({.cache = folder / "cache.db", .tuning = TuningPolicy::first_launch});
  const Function function =
      eager.get(portable("KERNEL void k(int* x) { x[INDEX] += 1; }", {.exact = true}), device());
  const Buffer<int> x = filled(256, 0);
  const Stream stream(device());
  testing::internal::CaptureStderr();
  capture_and_replay(stream, [&] {
    for (int i = 0; i < 2; ++i) function.launch(Launch(Range{256}).on(stream), x);
  });
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_THAT(warnings, HasSubstr("captured"));
  EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
  EXPECT_EQ(eager.records().size(), 0);

  function.launch(Launch(Range{256}).on(stream), x);
  EXPECT_EQ(eager.records().size(), 1);
  EXPECT_THAT(x.read(), Each(7));
}

TEST_F(Graphs, OutlastATimingThatIsRefused) {
  const Function function = get("KERNEL void k(int* x) { x[INDEX] += 1; }");
  const Buffer<int> x = filled(256, 0);
  const Stream stream(device());
  const Plan plan = function.plan(Launch(Range{256}).on(stream));
  capture_and_replay(stream, [&] {
    EXPECT_THAT([&] { plan.time(x); }, ThrowsMessage<DeviceError>(HasSubstr("being captured")));
    plan.launch(x);
  });
  EXPECT_THAT(x.read(), Each(3));
}

}  // namespace
}  // namespace ktune::test
