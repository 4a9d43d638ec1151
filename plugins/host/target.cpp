#include "plugins/host/target.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host {
namespace {

bool always() { return true; }

#if defined(__x86_64__)

bool has_cpuid_bits(unsigned leaf, unsigned bits) {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bits) == bits;
}

// A virtual machine traps cpuid, so each answer is kept. The built-in also checks that the
// operating system saves the wider registers.
bool runs_v2() {
  static const bool runs = has_cpuid_bits(1, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 |
                                                 bit_POPCNT | bit_CMPXCHG16B) &&
                           has_cpuid_bits(0x80000001, bit_LAHF_LM);
  return runs;
}

bool runs_v3() {
  static const bool runs = runs_v2() && __builtin_cpu_supports("avx2") &&
                           __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                           has_cpuid_bits(1, bit_FMA | bit_F16C | bit_MOVBE) &&
                           has_cpuid_bits(0x80000001, bit_LZCNT);
  return runs;
}

bool runs_v4() {
  return runs_v3() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl");
}

constexpr Target targets[] = {{"x86-64-v4", "-march=x86-64-v4", 16, runs_v4},
                              {"x86-64-v3", "-march=x86-64-v3", 8, runs_v3},
                              {"x86-64-v2", "-march=x86-64-v2", 4, runs_v2},
                              {"x86-64", "-march=x86-64", 4, always}};

#elif defined(__aarch64__)

bool runs_v8_2() {
  constexpr unsigned long needed = HWCAP_ATOMICS | HWCAP_ASIMDRDM | HWCAP_CRC32 | HWCAP_DCPOP;
  return (getauxval(AT_HWCAP) & needed) == needed;
}

constexpr Target targets[] = {{"armv8.2-a", "-march=armv8.2-a", 4, runs_v8_2},
                              {"armv8-a", "-march=armv8-a", 4, always}};

#else
#error "The host plugin knows only x86-64 and AArch64."
#endif

}  // namespace

const Target& find_target(std::string_view name) {
  for (const Target& target : targets) {
    if (name == target.name || (name == "native" && target.runs_here())) return target;
  }
  std::string known;
  for (const Target& target : targets) known += target.name + std::string(", ");
  throw Failure(KTUNE_ERROR_UNKNOWN_TARGET, "unknown host target \"" + std::string(name) +
                                                "\" (there are " + known + "and native)");
}

std::vector<const Target*> runnable_targets() {
  std::vector<const Target*> runnable;
  for (const Target& target : targets) {
    if (target.runs_here()) runnable.push_back(&target);
  }
  return runnable;
}

}  // namespace ktune::plugin::host
