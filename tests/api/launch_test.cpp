#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "tests/allocations.hpp"
#include "tests/api/fixture.hpp"

namespace ktune::test {
namespace {

using Launching = OnDevice;

constexpr const char* add =
    "KERNEL void k(GLOBAL float* x, float step, int n) { if (INDEX < n) x[INDEX] += step; }";
constexpr const char* unguarded = "KERNEL void k(GLOBAL int* out) { out[INDEX] = BLOCK; }";

TEST_F(Launching, RoundTheRangeUpToWholeBlocks) {
  const Function function = get(add);
  const Plan plan = function.plan(Range{1000});
  EXPECT_EQ(plan.block(), Block{256});
  EXPECT_EQ(plan.grid(), Grid{4});
  EXPECT_FALSE(plan.tuned());
  EXPECT_EQ(plan.config().at("block_size_x"), Value(256));
  EXPECT_EQ(function.plan(Range{17, 33}).grid(), (Grid{2, 3}));
  EXPECT_EQ(function.plan(Range{9U, 9L, short{9}}).block(), (Block{8, 8, 4}));

  const Buffer<float> x = filled(1000, 1.0F);
  function.launch(Range{1000}, x, 1.0F, 1000);
  function.launch(Range{0}, x, 100.0F, 1000);
  function.launch(Grid{10}, Block{100}, x, 1.0F, 1000);
  const Stream stream(device());
  function.launch(Launch(Range{1000}).on(stream), x, 1.0F, 1000);
  stream.synchronize();
  EXPECT_GT(plan.time(x, 1.0F, 1000), 0);
  EXPECT_THAT(x.read(), Each(5.0F));
}

TEST_F(Launching, EachRangeGetsItsOwnGrid) {
  const Function function =
      get("KERNEL void k(GLOBAL int* blocks) { if (THREAD == 0) blocks[GROUP] += 1; }",
          {.per_thread = {3}});
  const Buffer<int> blocks = filled(4, 0);
  for (const int items : {769, 768, 1, 0, 2305, 1536}) function.launch(Range{items}, blocks);
  EXPECT_THAT(blocks.read(), testing::ElementsAre(5, 3, 1, 1));
  EXPECT_THROW(function.launch(Range{UINT64_MAX}, blocks), InputError);
}

TEST_F(Launching, NameTheParameterThatIsWrong) {
  const Function function = get(add);
  const Buffer<float> x = filled(4, 0.0F);
  const auto fails_with = [](const char* name, const char* cause) {
    return ThrowsMessage<InputError>(AllOf(HasSubstr(name), HasSubstr(cause)));
  };
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1.0, 4); },
              fails_with("\"step\"", "given double"));
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1, 4); }, fails_with("\"step\"", "given int"));
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1.0F, 4.0F); },
              fails_with("\"n\"", "given float"));
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1.0F, x); }, fails_with("\"n\"", "a buffer"));
  EXPECT_THAT([&] { function.launch(Range{4}, filled(4, 0), 1.0F, 4); },
              fails_with("\"x\"", "buffer of int"));
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1.0F, 1LL << 31); },
              fails_with("\"n\"", "does not fit"));
  EXPECT_THAT([&] { function.launch(Range{4}, x, 1.0F); }, fails_with("3 arguments", "given 2"));
  EXPECT_THAT([&] { function.launch(Range{-4}, x, 1.0F, 4); }, fails_with("negative", "-4"));
  EXPECT_THAT([&] { function.launch(Grid{1}, Block{1 << 20}, x, 1.0F, 4); },
              fails_with("1048576", "allowed"));
  EXPECT_THAT([&] { function.launch(Range{UINT64_MAX}, x, 1.0F, 4); },
              fails_with("blocks", "the device allows"));
  if (device().id() != "host") {
    const Buffer elsewhere(Device::select("host"), std::vector<float>(4));
    EXPECT_THAT([&] { function.launch(Range{4}, elsewhere, 1.0F, 4); },
                fails_with("\"x\"", "a buffer on host"));
  }
  EXPECT_THAT([&] { get(add, {.range = {"w", "h"}}).launch(Range{4}, x, 1.0F, 4); },
              fails_with("`range`", "2 dimensions"));
  EXPECT_THAT(x.read(), Each(0.0F));

  function.launch(Range{4}, view<float>(x.native(), 4), 1.0F, std::size_t{3});
  EXPECT_THAT(x.read(), testing::ElementsAre(1, 1, 1, 0));
}

TEST_F(Launching, AllocateNothing) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL drivers allocate for each launch";
  const Function function = get(add, {.where = {"n % 1000 < block_size_x"}, .range = {"n"}});
  const Buffer<float> x = filled(200, 0.0F);
  const Plan plan = function.plan(Range{200});
  plan.launch(x, 1.0F, 200);
  const std::size_t before = allocations();
  for (int n = 1; n <= 200; ++n) function.launch(Range{n}, x, 1.0F, n);
  plan.launch(x, 1.0F, 200);
  EXPECT_EQ(allocations(), before);
  EXPECT_EQ(x.read()[0], 202);
}

TEST_F(Launching, ARepeatedGetMakesNoSystemCall) {
  const Kernel kernel = portable(add);
  const Function first = session.get(kernel, device());
  // In this thread alone, any system call but exit kills the process.
  std::atomic<int> matches{0};
  std::atomic<bool> finished{false};
  std::thread([&] {
    sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
                            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
    const sock_fprog program{std::size(filter), filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) {
      for (int i = 0; i < 1000; ++i)
        matches += &session.get(kernel, device()).signature() == &first.signature() ? 1 : 0;
    } else {
      matches = -1;
    }
    finished = true;
    syscall(SYS_exit, 0);
  }).detach();
  while (!finished) std::this_thread::yield();
  if (matches < 0) GTEST_SKIP() << "this kernel has no seccomp filters";
  EXPECT_EQ(matches, 1000);
}

TEST_F(Launching, FromManyThreadsCompileOnce) {
  const Kernel kernel = portable(add);
  std::vector<std::jthread> threads(6);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const Buffer<float> x = filled(300, 0.0F);
      for (int i = 0; i < 20; ++i)
        session.get(kernel, device()).launch(Range{300 + i}, x, 1.0F, 300);
      EXPECT_THAT(x.read(), Each(20.0F));
    });
  }
  threads.clear();
  EXPECT_EQ(session.stats().compiled, 1);
}

TEST_F(Launching, TheFirstOneOfAModuleIsRightHoweverManyCameBefore) {
  // The C library's first look-up of a module's thread-local storage may overwrite registers.
  const Kernel kernel = portable(R"(
    KERNEL void k(GLOBAL float* x, int n) {
      if (INDEX >= n) return;
      float limit = x[INDEX];
      for (int i = 0; i < 100; ++i) limit = limit * 0.5f + 1.0f;
      x[INDEX] += limit < -1.0f ? 2.0f : 1.0f;
    })");
  const Buffer<float> x = filled(1024, 0.0F);
  const int loads = is_opencl() ? 2 : 40;
  for (int i = 0; i < loads; ++i)
    another_session().get(kernel, device()).launch(Range{1024}, x, 1024);
  EXPECT_THAT(x.read(), Each(static_cast<float>(loads)));
}

TEST_F(Launching, AnExactKernelGetsABlockThatDividesItsRange) {
  const Buffer<int> out = filled(96, 0);
  get(unguarded, {.exact = true}).launch(Range{96}, out);
  EXPECT_THAT(out.read(), Each(32));
  const Function listed = get(unguarded, {.tune = {{"block_size_x", {64, 128}}}, .exact = true});
  EXPECT_THAT([&] { listed.launch(Range{96}, out); },
              ThrowsMessage<InputError>(HasSubstr("do not divide")));
}

TEST_F(Launching, TheDefaultBlockKeepsToTheKernelsAttributes) {
  const std::string attribute =
      is_opencl() ? "__attribute__((reqd_work_group_size(96, 1, 1)))" : "__launch_bounds__(96)";
  const Function function =
      get("KERNEL void " + attribute + " k(GLOBAL int* out) { out[INDEX] = BLOCK; }");
  const Buffer<int> out = filled(192, 0);
  function.launch(Range{192}, out);
  EXPECT_THAT(out.read(), Each(96));
  EXPECT_THROW(function.launch(Grid{1}, Block{192}, out), InputError);
}

TEST_F(Launching, AnExplicitBlockBecomesTheMacro) {
  const Function function = get("KERNEL void k(GLOBAL int* out) { out[INDEX] = block_size_x; }");
  const Buffer<int> out = filled(48, 0);
  function.launch(Grid{2}, Block{24}, out);
  EXPECT_THAT(out.read(), Each(24));
}

TEST_F(Launching, TheDefaultIsTheFirstConfigurationThatSuitsTheSize) {
  const Function function =
      get("KERNEL void k(GLOBAL int* out, int n) { if (INDEX == 0) out[0] = TILE; }",
          {.tune = {{"TILE", {4, 3}}},
           .where = {"n % TILE == 0"},
           .args = {{.name = "n", .value = "n"}}});
  const Buffer<int> out = filled(1, 0);
  function.launch(Range{1}, out, 12);
  EXPECT_EQ(out.read()[0], 4);
  function.launch(Range{1}, out, 9);
  EXPECT_EQ(out.read()[0], 3);
  const auto broken = ThrowsMessage<InputError>(HasSubstr("n % TILE == 0"));
  EXPECT_THAT([&] { function.launch(Range{1}, out, 7); }, broken);
  EXPECT_THAT([&] { function.plan(Range{1}).launch(out, 9); }, broken);
  EXPECT_EQ(function.plan(Range{1}, {{"n", 9}}).config().at("TILE"), Value(3));
}

TEST_F(Launching, ABufferWhoseLengthFollowsTheGridIsChecked) {
  const Function function = get("KERNEL void k(GLOBAL int* sums) { sums[GROUP] = 1; }",
                                {.args = {{.name = "sums", .count = "grid_x"}}});
  const Buffer<int> sums = filled(3, 0);
  EXPECT_THAT([&] { function.launch(Range{1024}, sums); },
              ThrowsMessage<InputError>(HasSubstr("\"sums\" needs 4 elements")));
  function.launch(Range{768}, sums);
  EXPECT_THAT(sums.read(), Each(1));
}

TEST_F(Launching, SharedMemoryIsSizedAtTheLaunch) {
  const std::string body = "room[THREAD] = THREAD; SYNC; out[INDEX] = room[BLOCK - 1]; }";
  const Buffer<int> out = filled(256, 0);
  if (is_opencl()) {
    get("KERNEL void k(GLOBAL int* out, __local int* room) {" + body,
        {.args = {{.name = "room", .local = "block_size_x"}}})
        .launch(Range{256}, out, local<int>());
  } else {
    const Function function = get("KERNEL void k(int* out) { extern __shared__ int room[];" + body);
    function.launch(Launch(Range{256}).shared(60 << 10), out);
    EXPECT_THAT([&] { function.launch(Launch(Range{256}).shared(1 << 30), out); },
                ThrowsMessage<InputError>(HasSubstr("shared memory")));
  }
  EXPECT_THAT(out.read(), Each(255));
}

TEST_F(Launching, ThreadsMayAskForSmallAndLargeSharedSizesAtOnce) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL has no limit to opt in to";
  // The larger size is within 48 KiB, but not together with the static array.
  const Function function = get(R"(KERNEL void k(int* out, int last) {
    __shared__ volatile int fixed[4096];
    extern __shared__ volatile int room[];
    if (THREAD == 0) room[last] = fixed[last % 4096] = last;
    SYNC;
    out[INDEX] += room[last] == last && fixed[last % 4096] == last;
  })");
  std::vector<std::jthread> threads;
  for (const int ints : {64, 10 << 10, 64, 11 << 10}) {
    threads.emplace_back([&, ints] {
      const Buffer<int> out = filled(256, 0);
      const Launch shape = Launch(Range{256}).shared(ints * sizeof(int));
      for (int i = 0; i < 200; ++i) EXPECT_NO_THROW(function.launch(shape, out, ints - 1));
      EXPECT_THAT(out.read(), Each(200));
    });
  }
}

TEST_F(Launching, ARangeIsCheckedAgainstTheGridIn64Bits) {
  const Function function = get("KERNEL void k(GLOBAL int* out) { out[0] = 1; }");
  const std::uint64_t past_32_bits = (std::uint64_t{1} << 32) + 256;
  if (device().info().limits.max_items[0] >= past_32_bits) {
    EXPECT_EQ(function.plan(Range{past_32_bits}).grid().x, (1 << 24) + 1);
  }
  const Buffer<int> out = filled(1, 0);
  for (const std::uint64_t rows : {device().info().limits.max_items[1] + 1, UINT64_MAX}) {
    EXPECT_THAT(
        [&] { function.launch(Range{1, rows}, out); },
        ThrowsMessage<InputError>(AllOf(HasSubstr(" in y"), HasSubstr("the device allows"))));
  }
  EXPECT_THAT(out.read(), Each(0));
}

TEST_F(Launching, VariablesFollowASwitchOfConfiguration) {
  if (is_opencl()) GTEST_SKIP() << "OpenCL cannot reach a module's variables";
  const Function function =
      get("__constant__ int base; KERNEL void k(int* out) { out[0] = base + block_size_x; }");
  const int base = 1000;
  function.write_variable("base", std::as_bytes(std::span(&base, 1)));
  const Buffer<int> out = filled(1, 0);
  function.launch(Grid{1}, Block{7}, out);
  EXPECT_EQ(out.read()[0], 1007);
  int read = 0;
  function.read_variable("base", std::as_writable_bytes(std::span(&read, 1)));
  EXPECT_EQ(read, base);
}

TEST_F(Launching, InTheApplicationsOwnContext) {
  if (device().id() == "host") GTEST_SKIP() << "the host has no contexts";
  const Device adopted = Device::adopt(device().info().backend, device().native());
  const Buffer<float> x = filled(10, 1.0F);
  session.get(portable(add), adopted).launch(Range{10}, x, 2.0F, 10);
  adopted.synchronize();
  EXPECT_EQ(adopted.id(), device().id());
  EXPECT_THAT(x.read(), Each(3.0F));
}

TEST_F(Launching, AnAdoptedContextOpensAgainAfterARelease) {
  if (device().id() == "host") GTEST_SKIP() << "the host has no contexts";
  Native handles = device().native();
  handles.stream = nullptr;  // So that the plugin makes one, which the release destroys.
  const Device adopted = Device::adopt(device().info().backend, handles);
  for (const int value : {1, 2}) {
    EXPECT_THAT(Buffer<int>(adopted, std::vector<int>(4, value)).read(), Each(value));
    adopted.release();
  }
}

TEST_F(Launching, BadInputNamesThePlaceAndTheCause) {
  try {
    get("KERNEL void k(GLOBAL int* out) {\n  out[0] = mistake;\n}");
    ADD_FAILURE() << "it compiled";
  } catch (const CompileError& error) {
    EXPECT_THAT(error.log(), AllOf(testing::ContainsRegex("<source>[:(]2"), HasSubstr("mistake")));
  }
  EXPECT_THAT([&] { get("KERNEL void kk(GLOBAL int* out) {}"); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("has no kernel \"k\""), HasSubstr("kk"))));
  EXPECT_THAT(
      [&] { Buffer<float>(device(), device().info().memory_bytes); },
      ThrowsMessage<DeviceError>(AllOf(HasSubstr("cannot allocate"), HasSubstr(device().id()))));
  EXPECT_THROW(Buffer<double>(device(), SIZE_MAX / 4), DeviceError);
  EXPECT_THAT([&] { filled(4, 0).write(std::vector<int>(5)); },
              ThrowsMessage<InputError>(HasSubstr("the buffer has 16")));
  EXPECT_THAT([] { Device::select("host:7"); }, ThrowsMessage<InputError>(HasSubstr("host (")));
  EXPECT_THAT([] { Kernel::from_file("no/such.cu", "k"); },
              ThrowsMessage<InputError>(HasSubstr("no/such.cu")));
}

TEST_F(Launching, AWorkerGetsAVariableThatALibraryHasSplitInPlace) {
  if (device().id() != "host") GTEST_SKIP() << "only the host's compiler is found through PATH";
  // What an OpenCL loader does to its list of drivers, done to the list of programs.
  char* colon = std::strchr(std::getenv("PATH"), ':');
  ASSERT_NE(colon, nullptr);
  session.build(portable(add), device().target());
  const Session later = another_session();
  later.get(portable(add), device());  // It finds the compiler while PATH is whole.
  *colon = '\0';
  EXPECT_NO_THROW(later.get(portable(unguarded), device()));
  *colon = ':';
}

TEST_F(Launching, EveryBackEndCanBeOpenedInOneProcess) {
  const std::vector<Device> all = Device::all();
  EXPECT_THAT(all, testing::Contains(device()));
  EXPECT_EQ(all.back().id(), "host");
}

}  // namespace
}  // namespace ktune::test
