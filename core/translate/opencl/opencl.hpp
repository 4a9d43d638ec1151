#pragma once

#include <ktune/plugin.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "core/work/source/unit.hpp"

namespace ktune::detail {

/// Part of the key. Raise it when the same OpenCL C would give other code.
inline constexpr std::uint32_t translator_version = 2;

/// Whether the plugin takes sources of the language only once ktune has translated them to CUDA.
constexpr bool needs_translation(Language language, const ktune_plugin& plugin) {
  return language == Language::opencl && (plugin.languages & KTUNE_LANGUAGE_OPENCL) == 0 &&
         (plugin.languages & KTUNE_LANGUAGE_CUDA) != 0;
}

/// The "#define" lines that describe the translator to a source, in place of the target's.
std::string_view translator_predefines();

/// OpenCL C as one CUDA C++ source, with the same files and lines. What would not keep its meaning
/// is a PluginFailure with the code KTUNE_ERROR_COMPILE, or else an error when it is compiled.
std::string translate_opencl(const Unit& unit);

/// What names a kernel in the translation.
std::string translated_entry(const std::string& name);

}  // namespace ktune::detail
