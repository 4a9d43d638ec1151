#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace ktune::detail {

/// Rises in the child at every fork, so that inherited state can be told without a system call.
std::uint32_t fork_generation();

/// The folder with the worker and the plugins, found from where this code was loaded.
const std::filesystem::path& private_folder();

std::string host_name();

/// The cores that this process may run on.
std::size_t core_count();

/// Whether the token of this thread's StopScope has been stopped.
bool stop_requested();

/// Calls `body` with each index below `count`, on up to `threads` threads, in rising order of
/// start. If it throws, no more calls start and the first exception is thrown again. The threads
/// share the caller's StopScope.
void parallel_for(std::size_t count, std::size_t threads,
                  const std::function<void(std::size_t)>& body);

}  // namespace ktune::detail
