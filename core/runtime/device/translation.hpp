#pragma once

// When OpenCL C is translated to CUDA C++. The translator itself is in frontend/opencl/.

#include <ktune/plugin.h>

#include <cstdint>
#include <ktune/signature.hpp>

namespace ktune::detail {

/// Part of the key. Raise it when the same OpenCL C would give other code.
inline constexpr std::uint32_t translator_version = 3;

/// Whether the plugin takes sources of the language only once ktune has translated them to CUDA.
constexpr bool needs_translation(Language language, const ktune_plugin& plugin) {
  return language == Language::opencl && (plugin.languages & KTUNE_LANGUAGE_OPENCL) == 0 &&
         (plugin.languages & KTUNE_LANGUAGE_CUDA) != 0;
}

}  // namespace ktune::detail
