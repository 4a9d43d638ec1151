// C and C++ functions, the compiler, and the loading of binaries.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "tests/host/host.hpp"

namespace ktune::harness {
namespace {

namespace fs = std::filesystem;

Request counter_request() {
  Request made = request(KTUNE_LANGUAGE_CXX, R"(
    #define T int
    #include <errno.h>
    template <class Value> Value& total() { static Value value; return value; }
    namespace space { template <int Step> T count(T* out) noexcept { return *out = total<T>() += Step; } }
    struct Problem { const char* text; };
    static void throws(const double& value) { if (value == 1.5) throw Problem{}; })",
                         {"space::count<STEP>", "throws"});
  made.options = {"-ffast-math", "-g", "-D", "STEP=2"};
  return made;
}

const Binary& counter() {
  static const Binary compiled = host().compile(counter_request());
  return compiled;
}

int count_in(const Module& module) {
  const Buffer<int> out(context(), 1);
  module.function("space::count<STEP>").launch(linear(4, 64), {out});
  return out.read()[0];
}

TEST(C, IsCompiledAsCWithAnyKindOfParameter) {
  Request made = request(KTUNE_LANGUAGE_C, R"(
    #include <stddef.h>
    typedef struct { char tag; double weight; } Pair;
    typedef float Triple[3];
    static inline Pair mix(register const size_t n, float rows[restrict n][n], const Pair pair,
                           Triple triple, unsigned char class, void* memory) {
      double* new = memory;
      *new = rows[1][1] + pair.weight + triple[2] + class + sizeof 'a';
      return pair;
    }
    void nothing(void) {}
    #define n 0
    #define Pair 0)",
                         {"mix", "nothing"});
  made.entries[0].parameter_types = {"const size_t", "void*",         "const Pair",
                                     "void*",        "unsigned char", "void*"};
  const Binary binary = host().compile(made);
  EXPECT_EQ(binary.log, "");
  const Module module(context(), binary);
  const Buffer<float> values(context(), {0.0F, 0.0F, 20.0F, 1.0F});
  const Buffer<double> out(context(), 1);
  const struct {
    char tag;
    double weight;
  } pair{'p', 0.5};
  module.function("mix").launch({}, {std::size_t{2}, values, pair, values, std::uint8_t{200}, out});
  EXPECT_EQ(out.read()[0], 225.5);
  EXPECT_EQ(host()->get_parameter_size(module.function("mix").get(), 2), sizeof pair);
  module.function("nothing").launch({}, {});
}

TEST(C, OpenMpSurvivesUnloadingAndFork) {
  Request made = request(KTUNE_LANGUAGE_C, R"(
    void team(int* out) {
      int size = 0;
      #pragma omp parallel num_threads(3) reduction(+ : size)
      size += 1;
      *out = size;
    })",
                         {"team"});
  made.entries[0].parameter_types = {"void*"};
  const Binary binary = host().compile(made);
  if (binary.log.find("no OpenMP") != std::string::npos) GTEST_SKIP() << binary.log;
  const auto has_team = [&] {
    const Buffer<int> out(context(), 1);
    Module(context(), binary).function("team").launch({}, {out});
    return out.read()[0] == 3;
  };
  EXPECT_TRUE(has_team());
  EXPECT_TRUE(holds_in_child(has_team));
  EXPECT_TRUE(has_team());
}

TEST(Cxx, TakesUnalignedArgumentsAndReportsExceptions) {
  const Module module(context(), counter());
  alignas(8) char bytes[9];
  const double value = 1.5;
  std::memcpy(bytes + 1, &value, sizeof value);
  void* const argument = bytes + 1;
  const std::size_t size = sizeof value;
  const ktune_launch launch{sizeof launch, 1, {1, 1, 1}, {1, 1, 1}, 0, 0, 1, &argument, &size};
  const auto run = [&] { check(host()->launch(module.function("throws").get(), &launch)); };
  EXPECT_TRUE(fails(error_of(run), KTUNE_ERROR_FAULT, "exception"));
}

TEST(Loading, ModulesShareNothingAndHoldNoDescriptor) {
  const Binary& binary = counter();
  const ScopedVariable no_folder("TMPDIR", "/nonexistent"), no_compiler("KTUNE_CXX", "absent");
  const auto descriptors = [] {
    return std::distance(fs::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = descriptors();
  std::deque<Module> modules;
  for (int i = 0; i < 50; ++i) EXPECT_EQ(count_in(modules.emplace_back(context(), binary)), 2);
  EXPECT_EQ(count_in(modules.front()), 4);
  // AddressSanitizer's reports need each module's file.
  EXPECT_EQ(descriptors(), before + (dlsym(RTLD_DEFAULT, "__asan_init") != nullptr ? 50 : 0));
  modules.clear();
  EXPECT_EQ(descriptors(), before);
}

TEST(Loading, FastMathsLeavesTheApplicationsDenormalsAlone) {
  const Module module(context(), counter());
  const volatile float tiny = 0x1p-126F;
  const volatile float denormal = tiny / 4;
  EXPECT_EQ(denormal * 4, 0x1p-126F);
}

TEST(Loading, ADamagedBinaryIsRefused) {
  Binary cut = counter(), flipped = counter();
  cut.bytes.resize(cut.bytes.size() / 2);
  flipped.bytes[100] ^= 1;
  for (const Binary& binary : {cut, flipped}) {
    const auto load = [&] { const Module module(context(), binary); };
    EXPECT_TRUE(fails(error_of(load), KTUNE_ERROR_INVALID, "damaged"));
  }
}

TEST(Compiler, GivesTheSameBytesInAnyFolderAndEnvironment) {
  const Binary& first = counter();
  const TemporaryFolder folder;
  folder.write("errno.h", "#error found through CPATH\n");
  const ScopedVariable path("CPATH", folder.path());
  EXPECT_TRUE(host().compile(counter_request()).bytes == first.bytes);
}

TEST(Compiler, ReportsSystemHeadersAndWhatCouldHideThem) {
  for (const char* file :
       {"/usr/include/errno.h", "/usr/local/include/errno.h", "/usr/local/include/bits/errno.h"}) {
    EXPECT_EQ(std::ranges::count(counter().system_files, file), 1) << file;
  }
}

TEST(Compiler, ReportsWhereAHeaderThatIsOnlyTestedForWouldBe) {
  Request made = counter_request();
  made.source += "\n#if __has_include ( <not/installed.h> )\n#endif\n";
  const std::vector<std::string> files = host().compile(made).system_files;
  EXPECT_EQ(std::ranges::count(files, "/usr/include/not/installed.h"), 1);
  EXPECT_EQ(std::ranges::count(files, "/usr/local/include/not/installed.h"), 1);
}

TEST(Compiler, RefusesOptionsThatTheCacheCannotFollow) {
  for (const char* option :
       {"-march=native", "-mtune=native", "-mavx2", "-Iinclude", "@options", "-Wp,-Iinclude",
        "-fplugin=own.so", "-fprebuilt-module-path=..", "-UA\n#include<stdio.h>"}) {
    Request made = counter_request();
    made.options = {option};
    EXPECT_TRUE(fails(error_of([&] { host().compile(made); }), KTUNE_ERROR_COMPILE, option));
  }
}

TEST(Compiler, ReportsTheStaticLibrariesThatOptionsLink) {
  const TemporaryFolder folder;
  folder.write("own libraries/libown.a", "!<arch>\n");
  const fs::path library = folder.path() / "own libraries/libown.a";
  folder.write("c++", "#!/bin/sh\nexec c++ -L'" + library.parent_path().string() + "' \"$@\"\n");
  fs::permissions(folder.path() / "c++", fs::perms::owner_all);
  const ScopedVariable compiler("KTUNE_CXX", folder.path() / "c++");
  for (const char* option : {"-lown", "-l:libown.a"}) {
    Request made = counter_request();
    made.options.emplace_back(option);
    EXPECT_EQ(std::ranges::count(host().compile(made).system_files, library.string()), 1) << option;
  }
}

TEST(Compiler, MayBeAbsent) {
  const ScopedVariable compiler("KTUNE_CXX", "/nonexistent/c++");
  EXPECT_EQ(host().describe_target("native").compiler, "");
  const auto compile = [] { host().compile(counter_request()); };
  EXPECT_TRUE(fails(error_of(compile), KTUNE_ERROR_UNAVAILABLE, "KTUNE_CXX"));
}

TEST(Compiler, MayBeAScriptWithARelativeName) {
  const TemporaryFolder folder;
  const fs::path script = folder.path() / "a wrapper", trace = folder.path() / "ran";
  const std::string text = "#!/bin/sh\ntouch '" + trace.string() + "'\nexec c++ \"$@\"\n";
  folder.write("a wrapper", text);
  fs::permissions(script, fs::perms::owner_all);
  const ScopedVariable compiler("KTUNE_CXX", "." / fs::relative(script));

  const std::string identity = host().describe_target("native").compiler;
  EXPECT_EQ(identity.find('/'), std::string::npos) << identity;
  EXPECT_FALSE(fs::exists(trace));
  EXPECT_EQ(count_in(Module(context(), host().compile(counter_request()))), 2);
  EXPECT_TRUE(fs::exists(trace));
  folder.write("a wrapper", text + "\n");
  EXPECT_NE(host().describe_target("native").compiler, identity);
}

TEST(Targets, NativeIsTheDevicesBest) {
  EXPECT_EQ(host().describe_target("native").name, host().list_devices().at(0).targets.at(0));
}

}  // namespace
}  // namespace ktune::harness
