#include "plugins/common/options.hpp"

#include <fmt/core.h>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/cuda/compilers.hpp"

namespace ktune::plugin::cuda {

bool has_option(const Strings& options, std::string_view short_name, std::string_view long_name) {
  return std::ranges::any_of(options, [&](std::string_view option) {
    const std::string_view name = option.substr(0, option.find_first_of("= "));
    return name == short_name || name == long_name;
  });
}

Strings common_options(const ktune_compile_request& request) {
  // ptxas's files of options, and precompiled headers.
  constexpr std::string_view file_options[] = {"-optf",       "--options-file", "-pch",
                                               "--pch",       "-use-pch",       "--use-pch",
                                               "-create-pch", "--create-pch"};
  refuse_file_options(request, file_options);
  Strings options;
  gpu::add_user_options(request, options);
  if (has_option(options, "-arch", "--gpu-architecture")) {
    throw Failure(KTUNE_ERROR_COMPILE,
                  "the architecture comes from the target: remove -arch from the options");
  }
  // NVRTC objects to an option that it is given twice.
  if (!has_option(options, "-std", "--std")) options.emplace_back("--std=c++17");
  if (request.fast_math != 0 && !has_option(options, "-use_fast_math", "--use_fast_math"))
    options.emplace_back("--use_fast_math");
  if (request.explicit_fma != 0 && !has_option(options, "-fmad", "--fmad") &&
      !has_option(options, "-use_fast_math", "--use_fast_math"))
    options.insert(options.end(), {"--fmad=false", "-D__KTUNE_FMA__=1"});
  if (request.max_registers != 0) {
    if (has_option(options, "-maxrregcount", "--maxrregcount")) {
      throw Failure(KTUNE_ERROR_COMPILE,
                    "the configuration caps the registers: remove -maxrregcount from the options");
    }
    options.push_back(fmt::format("--maxrregcount={}", request.max_registers));
  }
  options.push_back(fmt::format("--gpu-architecture={}", request.target));
  return options;
}

}  // namespace ktune::plugin::cuda
