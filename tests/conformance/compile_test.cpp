// The table, targets and compiling: all that needs no context.

#include <algorithm>
#include <sstream>

#include "tests/conformance/suite.hpp"

namespace ktune::conformance {
namespace {

constexpr const char* trivial_kernel = "KERNEL trivial(GLOBAL int* out) { *out = 1; }\n";

/// Compilers write a place as file:12 or as file(12).
bool names_place(const std::string& log, const std::string& file, const std::string& line) {
  return contains(log, file + ":" + line + ":") || contains(log, file + "(" + line + ")");
}

TEST(Table, DescribesThePlugin) {
  EXPECT_EQ(plugin()->struct_size, sizeof(ktune_plugin));
  EXPECT_EQ(plugin()->abi_version, KTUNE_PLUGIN_ABI_VERSION);
  const std::string file = std::filesystem::path(subject().path).filename();
  EXPECT_TRUE(file.starts_with("ktune-")) << file;
  EXPECT_TRUE(file.ends_with(std::string("-") + plugin()->name + ".so")) << file;
  EXPECT_NE(plugin()->languages, 0U);
  EXPECT_EQ(plugin()->native_languages & ~plugin()->languages, 0U);
}

TEST(Table, HasEveryRequiredFunction) {
  const ktune_plugin& table = *plugin().table();
  EXPECT_TRUE(table.describe_target && table.compile && table.list_devices);
  EXPECT_TRUE(table.open_context && table.release_context && table.get_native);
  EXPECT_TRUE(table.allocate && table.release_memory && table.write && table.read && table.copy);
  EXPECT_TRUE(table.create_stream && table.release_stream && table.synchronize);
  EXPECT_TRUE(table.load && table.release_module && table.get_function && table.get_resources);
  EXPECT_TRUE(table.launch && table.time_launch);
}

TEST(Table, OpensWithoutDriverOrCompiler) {
  for (const std::string& library : subject().libraries_opened) {
    for (const char* vendor :
         {"libcuda.", "libnvrtc", "libamd", "libhiprtc", "libOpenCL", "LLVM"}) {
      EXPECT_FALSE(contains(library, vendor)) << library;
    }
  }
}

TEST(Table, ListsDevicesInOneOrderOrSaysWhyThereAreNone) {
  if (subject().devices.empty()) {
    EXPECT_EQ(subject().listing_error.code(), KTUNE_ERROR_UNAVAILABLE);
    EXPECT_STRNE(subject().listing_error.what(), "");
    return;
  }
  const std::vector<Device> again = plugin().list_devices();
  ASSERT_EQ(again.size(), subject().devices.size());
  for (const Device& device : subject().devices) {
    EXPECT_EQ(again[device.index].name, device.name);
    EXPECT_EQ(again[device.index].pci_address, device.pci_address);
    EXPECT_EQ(again[device.index].targets, device.targets);
  }
}

TEST(Table, RefusesADeviceBeyondTheLast) {
  const auto index = static_cast<std::uint32_t>(subject().devices.size());
  const PluginError error = error_of([&] { Context(plugin(), index); });
  EXPECT_TRUE(error.code() == KTUNE_ERROR_INVALID || error.code() == KTUNE_ERROR_UNAVAILABLE)
      << error.what();
}

using Compiler = CaseTest;
INSTANTIATE_TEST_SUITE_P(, Compiler, testing::ValuesIn(on_targets(usual_language())), label_of);

TEST_P(Compiler, DescribesTheTarget) {
  const Target target = plugin().describe_target(GetParam().target);
  EXPECT_EQ(target.name, GetParam().target);
  EXPECT_FALSE(contains(target.compiler, "\n")) << target.compiler;
  EXPECT_FALSE(contains(" " + target.compiler, " /")) << target.compiler;
  EXPECT_EQ(plugin().describe_target(target.name).compiler, target.compiler);
  std::istringstream lines(target.predefines);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_TRUE(line.empty() || line.starts_with("#define ") || line.starts_with("#if ") ||
                line == "#endif")
        << line;
  }
}

TEST_P(Compiler, NamesAnUnknownTarget) {
  const PluginError error = error_of([] { plugin().describe_target("no_such_target"); });
  EXPECT_EQ(error.code(), KTUNE_ERROR_UNKNOWN_TARGET);
  EXPECT_PRED2(contains, error.what(), "no_such_target");
}

TEST_P(Compiler, SeesHeadersOptionsAndFoldersAndNoticesAChangedHeader) {
  const TemporaryFolder folder;
  folder.write("outside.h", "#define OUTSIDE 100\n");
  folder.write("ktune_header_0.h", "#error include folders come after the headers\n");
  Request request = request_for(std::string(R"(
#include "ktune_header_0.h"
#include "nested/third.h"
#include "outside.h"
#if INNER + NESTED + OUTSIDE + OPTION != 1111
#error the_sum_differs
#endif
)") + trivial_kernel,
                                {{"trivial"}});
  request.headers = {{"ktune_header_0.h", "#include \"ktune_header_1.h\"\n"},
                     {"ktune_header_1.h", "// Latin-1: caf\xe9\n#define INNER 1\n"},
                     {"nested/third.h", "#define NESTED 10\n"}};
  request.include_folders = {folder.path()};
  request.options = {"-DOPTION=1000"};
  EXPECT_FALSE(plugin().compile(request).bytes.empty());

  // A compiler's own cache may go by the source alone.
  request.headers["ktune_header_1.h"] = "// Latin-1: caf\xe9\n#define INNER 2\n";
  EXPECT_PRED2(contains, error_of([&] { plugin().compile(request); }).what(), "the_sum_differs");
}

TEST_P(Compiler, TakesNoIncludeFolderFromTheEnvironment) {
  const TemporaryFolder folder;
  folder.write("stray.h", "\n");
  const Request request =
      request_for(std::string("#include \"stray.h\"\n") + trivial_kernel, {{"trivial"}});
  const ScopedVariable path("CPATH", folder.path());
  const PluginError error = error_of([&] { plugin().compile(request); });
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_PRED2(contains, error.what(), "stray.h");
}

TEST_P(Compiler, NamesAWrongOption) {
  Request request = request_for(trivial_kernel, {{"trivial"}});
  request.options = {"--no-such-option"};
  const PluginError error = error_of([&] { plugin().compile(request); });
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_PRED2(contains, error.what(), "no-such-option");
}

TEST_P(Compiler, NamesAMissingEntry) {
  const PluginError error =
      error_of([] { plugin().compile(request_for(trivial_kernel, {{"absent_kernel"}})); });
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_PRED2(contains, error.what(), "absent_kernel");
}

TEST_P(Compiler, GivesTheSameBytesInAnotherFolder) {
  if ((plugin()->features & KTUNE_PLUGIN_COMPILES_IN_DRIVER) != 0) {
    GTEST_SKIP() << "the driver decides what its binaries hold";
  }
  const Request request = request_for(trivial_kernel, {{"trivial"}});
  EXPECT_TRUE(plugin().compile(request).bytes == plugin().compile(request).bytes);
}

using Language = CaseTest;
INSTANTIATE_TEST_SUITE_P(, Language, testing::ValuesIn(on_targets(kernel_languages())), label_of);

TEST_P(Language, ReportsEntriesAndSystemFiles) {
  const Binary& binary = common_binary();
  EXPECT_FALSE(binary.bytes.empty());
  std::vector<std::string> symbols;
  for (const auto& [name, entry] : binary.entries) {
    EXPECT_NE(entry.symbol, "") << name;
    EXPECT_EQ(std::ranges::count(symbols, entry.symbol), 0) << name;
    symbols.push_back(entry.symbol);
  }
  const ktune_resources& sum = binary.entries.at("sum_blocks").resources;
  EXPECT_TRUE(sum.shared_bytes == -1 || sum.shared_bytes >= 256) << sum.shared_bytes;
  EXPECT_TRUE(sum.max_threads == -1 || sum.max_threads == 64) << sum.max_threads;
  for (const std::string& file : binary.system_files) {
    EXPECT_TRUE(file.starts_with('/')) << file;
    EXPECT_FALSE(contains(file, "ktune-test-")) << "in the private folder: " << file;
  }
}

TEST_P(Language, LogsErrorsAtTheUsersFilesAndLines) {
  Request request = request_for(R"(#line 40 "my kernels/broken.k"
KERNEL broken(GLOBAL int* out) {
#include "ktune_header_0.h"
#line 42 "my kernels/broken.k"
  out[1] = unknown_in_source;
}
)",
                                {{"broken"}});
  request.headers = {{"ktune_header_0.h", "#line 6 \"include/part.h\"\n\nout[0] = unknown_too;\n"}};
  const PluginError error = error_of([&] { plugin().compile(request); });
  EXPECT_EQ(error.code(), KTUNE_ERROR_COMPILE);
  EXPECT_PRED2(contains, error.what(), "unknown_in_source");
  EXPECT_PRED3(names_place, error.what(), "my kernels/broken.k", "42");
  EXPECT_PRED3(names_place, error.what(), "include/part.h", "7");
}

}  // namespace
}  // namespace ktune::conformance
