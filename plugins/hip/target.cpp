#include "plugins/hip/target.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::hip {
namespace {

[[noreturn]] void fail_on(std::string_view name) {
  throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                fmt::format("\"{}\" is not a HIP target: write gfxNNN, then :sramecc or :xnack "
                            "with + or - if needed, such as gfx90a, gfx1030 or gfx90a:xnack-",
                            name));
}

}  // namespace

Architecture::Architecture(std::string_view name) : processor(name.substr(0, name.find(':'))) {
  if (!processor.starts_with("gfx") || processor.size() < 6 || processor.size() > 7 ||
      processor.find_first_not_of("0123456789abcdef", 3) != std::string::npos) {
    fail_on(name);
  }
  for (std::string_view rest = name.substr(processor.size()); !rest.empty();) {
    const std::string_view feature = rest.substr(0, rest.find(':', 1));
    if (sramecc.empty() && (feature == ":sramecc+" || feature == ":sramecc-")) {
      sramecc = feature;
    } else if (xnack.empty() && (feature == ":xnack+" || feature == ":xnack-")) {
      xnack = feature;
    } else {
      fail_on(name);
    }
    rest.remove_prefix(feature.size());
  }
}

std::string Architecture::predefines() const {
  const bool narrow_wavefront = processor.size() == 7;  // From gfx1000 on.
  return fmt::format(
      "#define __HIPCC__ 1\n#define __HIPCC_RTC__ 1\n#define __HIP_DEVICE_COMPILE__ 1\n"
      "#define __HIP_PLATFORM_AMD__ 1\n#define __AMDGCN__ 1\n#define __{}__ 1\n"
      "#define __AMDGCN_WAVEFRONT_SIZE {}\n"
      "#if __KTUNE_LANGUAGE__ == {}\n#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n"
      "#define __CUDA_ARCH__ 600\n#endif\n",
      processor, narrow_wavefront ? 32 : 64, int{KTUNE_LANGUAGE_CUDA});
}

bool Architecture::is_known_to(int release) const {
  constexpr std::pair<const char*, int> firsts[] = {
      {"gfx95", 604}, {"gfx12", 603}, {"gfx115", 601}, {"gfx94", 507}, {"gfx11", 503}};
  for (const auto& [family, first] : firsts) {
    if (processor.starts_with(family)) return release >= first;
  }
  return true;
}

std::vector<std::string> Architecture::loadable_targets() const {
  std::vector<std::string> targets;
  for (const std::string& target : {name(), processor + xnack, processor + sramecc, processor}) {
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
  return targets;
}

}  // namespace ktune::plugin::hip
