#include "base/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace ktune::detail {
namespace {

constexpr std::uint64_t allowed_growth = std::uint64_t{4} << 30;

rlimit limit_on(int resource) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(resource, &limit);
  return limit;
}

void limit_address_space(std::uint64_t bytes) {
  const rlimit limit{bytes, limit_on(RLIMIT_AS).rlim_max};
  setrlimit(RLIMIT_AS, &limit);
}

}  // namespace

std::uint64_t largest_data_file() {
  const auto installed = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min({installed, limit_on(RLIMIT_AS).rlim_cur, limit_on(RLIMIT_DATA).rlim_cur}) / 2;
}

MemoryAllowance::MemoryAllowance() {
  std::uint64_t pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> pages)) return;
  const std::uint64_t wanted = pages * sysconf(_SC_PAGESIZE) + allowed_growth;
  const std::uint64_t limit = limit_on(RLIMIT_AS).rlim_cur;
  if (wanted >= limit) return;
  earlier_ = limit;
  limit_address_space(wanted);
}

MemoryAllowance::~MemoryAllowance() {
  if (earlier_) limit_address_space(*earlier_);
}

}  // namespace ktune::detail
