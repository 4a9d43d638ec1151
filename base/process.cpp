#include "base/process.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <ktune/stop.hpp>
#include <thread>
#include <utility>
#include <vector>

#include "base/files.hpp"

namespace ktune::detail {
namespace {

thread_local std::stop_token threads_token;

std::atomic<std::uint32_t> forks{0};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++forks; });

fs::path find_private_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(&forks, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool in_program = object == nullptr || object->l_name[0] == '\0';
  std::error_code ignored;
  const fs::path self = fs::canonical(in_program ? "/proc/self/exe" : object->l_name, ignored);
  // The worker and the tests hold this code themselves; everything else has it from libktune.
  if (!in_program) return self.parent_path() / "ktune";
  if (self.parent_path().filename() == "ktune") return self.parent_path();
  return self.parent_path().parent_path() / KTUNE_PRIVATE_DIR;
}

// Found at load time, since the library's path may be relative to the current folder.
[[maybe_unused]] const fs::path& folder_at_load = private_folder();

}  // namespace

std::uint32_t fork_generation() { return forks.load(std::memory_order_relaxed); }

const fs::path& private_folder() {
  static const fs::path& folder = *new fs::path(find_private_folder());
  return folder;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::size_t core_count() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

bool stop_requested() { return threads_token.stop_requested(); }

void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next{0};
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&, token = threads_token] {
    const StopScope scope(token);
    try {
      for (std::size_t index = next++; index < count && !failed.test(); index = next++) body(index);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min(count, threads)) others.emplace_back(work);
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace ktune::detail

namespace ktune {

StopScope::StopScope(std::stop_token token)
    : outer_(std::exchange(detail::threads_token, std::move(token))) {}

StopScope::~StopScope() { detail::threads_token = std::move(outer_); }

}  // namespace ktune
