#include "plugins/cuda/target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <memory>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::cuda {
namespace {

constexpr int first_with_specific = 90;
constexpr int first_with_family = 100;

/// These share cubins with no other chip, in either direction.
constexpr int tegra_architectures[] = {110, 101, 87, 72, 62, 53};
/// Newest first.
constexpr int discrete_architectures[] = {121, 120, 103, 100, 90, 89, 86, 80,
                                          75,  70,  61,  60,  52, 50, 37, 35};

}  // namespace

Architecture::Architecture(std::string_view name) : is_ptx(name.starts_with("compute_")) {
  std::string_view digits;
  if (is_ptx || name.starts_with("sm_")) digits = name.substr(name.find('_') + 1);
  if (digits.ends_with('a') || digits.ends_with('f')) {
    suffix = digits.back();
    digits.remove_suffix(1);
  }
  const char* const end = std::to_address(digits.end());
  const bool numeric = !digits.starts_with('0') &&
                       std::from_chars(std::to_address(digits.begin()), end, number).ptr == end &&
                       number >= 10 && number < 1000;
  if (!numeric) {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format("\"{}\" is not a CUDA target: write sm_NN for a cubin or compute_NN "
                              "for PTX, such as sm_80, sm_90, sm_90a, sm_100f or compute_75",
                              name));
  }
  const int first = suffix == 'f' ? first_with_family : first_with_specific;
  if (suffix != 0 && number < first) {
    throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                  fmt::format(R"("{}" is not a CUDA target: the suffix "{}" begins with sm_{})",
                              name, suffix, first));
  }
}

std::string Architecture::predefines() const {
  std::string text = fmt::format(
      "#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n#define __CUDA_ARCH__ {}0\n", number);
  if (suffix != 0) text += fmt::format("#define __CUDA_ARCH_FAMILY_SPECIFIC__ {}0\n", number);
  if (suffix == 'a') {
    text += fmt::format(
        "#define __CUDA_ARCH_SPECIFIC__ {0}0\n#define __CUDA_ARCH_FEAT_SM{0}_ALL 1\n", number);
  }
  return text + fmt::format(
                    "#if __KTUNE_LANGUAGE__ == {}\n#define __HIPCC__ 1\n#define __HIPCC_RTC__ 1\n"
                    "#define __HIP_DEVICE_COMPILE__ 1\n#define __HIP_PLATFORM_NVIDIA__ 1\n#endif\n",
                    int{KTUNE_LANGUAGE_HIP});
}

bool Architecture::is_known_to(int release) const {
  const int first = number == 110 || number == 88                     ? 1300
                    : number == 103 || number == 121 || suffix == 'f' ? 1209
                    : number >= 100                                   ? 1208
                    : suffix == 'a'                                   ? 1200
                    : number >= 89                                    ? 1108
                                                                      : 0;
  const int dropped = number < 50 ? 1200 : number < 75 || number == 101 ? 1300 : INT_MAX;
  return release >= first && release < dropped;
}

bool Architecture::has_specific_form() const {
  return suffix == 0 && number >= first_with_specific;
}

std::vector<std::string> targets_of(int major, int minor) {
  const int own = major * 10 + minor;
  const bool is_tegra = std::ranges::count(tegra_architectures, own) != 0;
  std::vector<int> numbers{own};
  for (const int number : discrete_architectures) {
    if (number < own) numbers.push_back(number);
  }
  std::vector<std::string> targets;
  for (const std::string_view kind : {"sm", "compute"}) {
    for (const int number : numbers) {
      const bool same_family = is_tegra ? number == own : number / 10 == major;
      if (kind == "sm" && !same_family) break;
      const std::string name = fmt::format("{}_{}", kind, number);
      targets.push_back(name);
      if (number == own && own >= first_with_specific) targets.push_back(name + 'a');
      if (same_family && number >= first_with_family) targets.push_back(name + 'f');
    }
  }
  return targets;
}

std::uint32_t features_of(int major, int minor) {
  const int number = major * 10 + minor;
  return KTUNE_DEVICE_HAS_CACHE_CONFIG | KTUNE_DEVICE_HAS_REGISTER_CAP | KTUNE_DEVICE_HAS_DOUBLE |
         KTUNE_DEVICE_HAS_ATOMICS64 | (number >= 53 ? KTUNE_DEVICE_HAS_HALF : 0) |
         (number >= 70 ? KTUNE_DEVICE_HAS_CARVEOUT : 0);
}

int flops_per_cycle(int major, int minor) {
  const bool narrow = major == 7 || ((major == 6 || major == 8) && minor == 0);
  const int lanes = major == 3 ? 192 : narrow ? 64 : 128;
  return 2 * lanes;
}

}  // namespace ktune::plugin::cuda
