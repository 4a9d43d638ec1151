#include "plugins/common/memory.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace ktune::plugin {

std::uint64_t available_host_memory() {
  constexpr std::string_view key = "MemAvailable:";
  std::ifstream facts("/proc/meminfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with(key)) return std::strtoull(&line[key.size()], nullptr, 10) * 1024;
  }
  // This leaves out the page cache, which the system would give up.
  return static_cast<std::uint64_t>(sysconf(_SC_AVPHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace ktune::plugin
