#include "plugins/host/run/device.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "plugins/common/descriptor.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/host/binary.hpp"
#include "plugins/host/target.hpp"

namespace ktune::plugin::host {
namespace {

/// Only the first page: the kernel is slow to describe hundreds of cores.
std::string start_of_file(const char* path) {
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
  std::string text(4096, '\0');
  text.resize(std::max<ssize_t>(read(file.number(), text.data(), text.size()), 0));
  return text;
}

/// The value in the line "key : value", or `fallback`.
std::string field(std::string_view text, const std::string& key, const std::string& fallback) {
  const std::size_t line = text.find("\n" + key + "\t");
  if (line == std::string_view::npos) return fallback;
  text = text.substr(line + 1, text.find('\n', line + 1) - line - 1);
  const std::size_t begin = text.find_first_not_of(' ', text.find(':') + 1);
  if (begin == std::string_view::npos) return fallback;
  return std::string(text.substr(begin, text.find_last_not_of(' ') + 1 - begin));
}

std::uint32_t leading_number(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::uint32_t clock_mhz(std::string_view cpu) {
  const std::uint32_t kilohertz =
      leading_number(start_of_file("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"));
  return kilohertz > 0 ? kilohertz / 1000 : leading_number(field(cpu, "cpu MHz", "0"));
}

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

}  // namespace

unsigned usable_cores() {
  std::array<cpu_set_t, 8> mask{};  // One cpu_set_t holds only 1024 cores.
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  return std::max(CPU_COUNT_S(sizeof mask, mask.data()), 1);
}

void describe_device(void* user, void (*receive)(void* user, const ktune_device_info* info)) {
  const std::string cpu = start_of_file("/proc/cpuinfo");
  const std::string name = field(cpu, "model name", "CPU " + field(cpu, "CPU part", "of the host"));
  const std::string vendor = field(cpu, "vendor_id", field(cpu, "CPU implementer", "unknown"));
  const std::vector<const Target*> targets = runnable_targets();
  std::vector<const char*> target_names(targets.size());
  std::ranges::transform(targets, target_names.begin(), &Target::name);

  auto info = sized<ktune_device_info>();
  info.name = name.c_str();
  info.vendor = vendor == "GenuineIntel"   ? "Intel"
                : vendor == "AuthenticAMD" ? "AMD"
                                           : vendor.c_str();
  info.driver = "ktune's thread pool";
  info.pci_address = "";
  info.targets = target_names.data();
  info.target_count = target_names.size();
  info.type = KTUNE_DEVICE_CPU;
  info.features = KTUNE_DEVICE_HAS_HALF | KTUNE_DEVICE_HAS_DOUBLE | KTUNE_DEVICE_HAS_LONG_DOUBLE |
                  KTUNE_DEVICE_HAS_ATOMICS64;
  info.cache_bytes = std::max({sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 0L});
  info.memory_bytes = info.max_allocation_bytes = physical_memory();
  info.compute_units = usable_cores();
  info.clock_mhz = clock_mhz(cpu);
  // One fused multiply-add of a whole vector in each cycle, at 2 GHz if the clock is unknown.
  const double gigahertz = info.clock_mhz > 0 ? info.clock_mhz / 1000.0 : 2.0;
  info.gflops = 2 * gigahertz * targets.front()->float_lanes * info.compute_units;
  info.max_threads = max_block_threads;
  for (int axis = 0; axis < 3; ++axis) {
    info.max_block[axis] = axis < 2 ? max_block_threads : 64;
    info.max_grid[axis] = max_grid_blocks[axis];
    info.max_items[axis] = info.max_grid[axis] * info.max_block[axis];
  }
  info.max_shared_bytes = max_shared_bytes;
  receive(user, &info);
}

void* allocate_memory(std::size_t size) {
  constexpr std::size_t alignment = 256;
  static const std::uint64_t limit = physical_memory();
  void* memory = nullptr;
  if (size > limit || posix_memalign(&memory, alignment, size) != 0) {
    throw Failure(KTUNE_ERROR_OUT_OF_MEMORY,
                  fmt::format("out of memory: cannot allocate {} bytes on the host, which has {}",
                              size, limit));
  }
  return memory;
}

}  // namespace ktune::plugin::host
