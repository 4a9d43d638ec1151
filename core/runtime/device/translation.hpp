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

/// Part of the key. Raise it when the same CUDA or HIP source would give other code on the host.
inline constexpr std::uint32_t lowering_version = 2;

/// Whether the plugin takes sources of the language only once ktune has lowered them to C++.
constexpr bool needs_lowering(Language language, const ktune_plugin& plugin) {
  return (plugin.features & KTUNE_PLUGIN_TAKES_LOWERED) != 0 && language != Language::c &&
         language != Language::cxx;
}

}  // namespace ktune::detail
