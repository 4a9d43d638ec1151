#include "plugins/cuda/precompiled.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <utility>

namespace ktune::plugin::cuda {
namespace {

/// CUB's takes 185 MB, in memory and on disk. Pages that NVRTC does not touch cost nothing.
constexpr std::size_t heap_bytes = std::size_t{1} << 30;
/// Fewer headers than this are read sooner than a precompiled one is written.
constexpr std::size_t least_bytes = std::size_t{1} << 20;

bool has_room(const std::string& folder) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::error_code unknown;
  const std::uintmax_t free = std::filesystem::space(folder, unknown).available;
  // Other workers are writing theirs.
  return !unknown && free >= 4 * heap_bytes && limit.rlim_cur >= heap_bytes;
}

}  // namespace

Strings PrecompiledHeader::options_for(const Library& nvrtc, const std::string& preamble,
                                       const Strings& files, bool repeats) {
  const auto set_heap_size = nvrtc.find<int (*)(std::size_t)>("nvrtcSetPCHHeapSize");
  if (set_heap_size == nullptr) return {};  // Before NVRTC 12.8.
  std::string key = preamble;
  std::size_t bytes = preamble.size();
  for (const std::string& file : files) {
    struct stat status{};
    stat(file.c_str(), &status);
    key += fmt::format("\n{} {} {}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    bytes += status.st_size;
  }
  if (bytes < least_bytes) return {};
  if (key != key_) {
    key_ = std::move(key);
    state_ = State::seen;
    if (!repeats) return {};
  }
  const std::string folder = environment("TMPDIR");
  if (state_ == State::seen) {
    const bool possible =
        folder.starts_with('/') && has_room(folder) && set_heap_size(heap_bytes) == 0;
    state_ = possible ? State::being_made : State::given_up;
  }
  if (state_ == State::given_up) return {};
  return {fmt::format("--{}-pch={}/preamble.pch", state_ == State::made ? "use" : "create", folder),
          "--pch-messages=false", "--instantiate-templates-in-pch=false"};
}

void PrecompiledHeader::learn_from(const gpu::Program& program) {
  if (state_ == State::being_made)
    state_ = program.status_of("GetPCHCreateStatus") == 0 ? State::made : State::given_up;
}

std::string PrecompiledHeader::without_remarks(const std::string& log) {
  std::string kept;
  for (std::size_t at = 0; at < log.size();) {
    const std::size_t end = std::min(log.find("\n\n", at), log.size() - 1) + 2;
    const std::string message = log.substr(at, end - at);
    if (!contains(message, "#20283-D") && !(kept.empty() && message.starts_with("Remark:")))
      kept += message;
    at = end;
  }
  return kept;
}

}  // namespace ktune::plugin::cuda
