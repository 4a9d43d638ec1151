#include "plugins/opencl/pocl.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "plugins/opencl/program.hpp"

namespace ktune::plugin::opencl::pocl {
namespace {

constexpr const char* cache_variable = "POCL_CACHE_DIR";
constexpr const char* blocks_variable = "POCL_BINARY_SPECIALIZE_WG";

// A launch with no global offset looks for one of these, by the size of its range.
constexpr const char* small_range = "goffs0-smallgrid";
constexpr const char* large_range = "goffs0";

/// Where PoCL's manual says that it keeps its cache.
std::string cache_folder() {
  if (std::string folder = environment(cache_variable); !folder.empty()) return folder;
  if (const std::string root = environment("XDG_CACHE_HOME"); !root.empty())
    return root + "/pocl/kcache";
  if (const std::string home = environment("HOME"); !home.empty())
    return home + "/.cache/pocl/kcache";
  return "/tmp/pocl/kcache";
}

bool can_write_or_create(std::string folder) {
  while (access((folder + "/.").c_str(), W_OK | X_OK) != 0) {
    if (errno != ENOENT || folder.empty()) return false;
    const std::size_t slash = folder.rfind('/');
    if (slash == std::string::npos) return access(".", W_OK | X_OK) == 0;
    folder.resize(slash);
  }
  return true;
}

/// Code is loaded from it, so it must be nobody else's. Empty if there is none.
std::string private_folder() {
  for (const std::string& root : {environment("TMPDIR"), std::string("/tmp")}) {
    if (root.empty()) continue;
    std::string folder = fmt::format("{}/ktune-pocl-{}", root, geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status{};
    if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
      return folder;
    }
  }
  return {};
}

std::string variant_name(const Block& block, const char* range) {
  return fmt::format("{}-{}", fmt::join(block, "-"), range);
}

/// Asking for the binary compiles the listed variants into PoCL's cache. That takes a process of
/// its own each time: PoCL remembers the first list that it sees, and a process that has one
/// variant of a block skips the other.
void compile_variants(const Program& program, const std::set<Block>& blocks, const char* range) {
  std::vector<std::string> names;
  names.reserve(blocks.size());
  for (const Block& block : blocks) names.push_back(variant_name(block, range));
  const std::string list = fmt::format("{}", fmt::join(names, ","));
  const pid_t child = fork();
  if (child == 0) {
    setenv(blocks_variable, list.c_str(), 1);
    _exit(guarded([&] { program.code(); }) == nullptr ? 0 : 1);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

bool has_variants(const std::string& code, const std::set<Block>& blocks) {
  const auto has = [&](const Block& block, const char* range) {
    return code.find(fmt::format("/{}/", variant_name(block, range))) != std::string::npos;
  };
  return std::ranges::all_of(blocks, [&](const Block& block) {
    return has(block, small_range) && has(block, large_range);
  });
}

}  // namespace

WritableCache::WritableCache() {
  if (can_write_or_create(cache_folder())) return;
  const std::string folder = private_folder();
  if (!folder.empty()) redirection_.emplace(cache_variable, folder.c_str());
}

std::string specialized_code(cl_context context, const Device& device, const Binary& binary) {
  // PoCL adds nothing to a program made from a binary. One made from source is usually in its
  // cache. The second try is for a process that has launched that program with one of the blocks.
  const HeaderFolder folder(binary.sources);
  for (const std::string& options : {binary.options, binary.options + " -D" + unique_word()}) {
    const Program program = Program::from_source(context, device, binary.sources, options);
    compile_variants(program, binary.blocks, small_range);
    compile_variants(program, binary.blocks, large_range);
    std::string code = program.code();  // It holds all that the cache has for the program.
    if (has_variants(code, binary.blocks)) return code;
  }
  throw Failure(KTUNE_ERROR_UNSUPPORTED, fmt::format("{} did not compile the blocks that {} lists",
                                                     device.driver_name, blocks_variable));
}

}  // namespace ktune::plugin::opencl::pocl
