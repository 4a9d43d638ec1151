#pragma once

#include <ktune/signature.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"

namespace ktune::detail {

std::optional<Language> language_of(const fs::path& path);
/// Such a file is a source only where it is named, and not for lying in a folder.
bool is_header(const fs::path& path);
/// By its name in a manifest.
std::optional<Language> language_named(std::string_view name);
/// "CUDA", "OpenCL C"
std::string_view title(Language language);

/// Whether its entries are plain functions, which a launch calls once.
constexpr bool is_plain(Language language) {
  return language == Language::c || language == Language::cxx;
}

/// "float", "unsigned int", "float x 4", "a 12-byte structure"
std::string describe(const Type& type);
/// By a name such as "float", "uint32_t" or "float32".
std::optional<Type> type_named(std::string_view name);
/// The bytes of one lane. 0 for Scalar::other.
std::uint32_t size_of(Scalar scalar);

constexpr bool is_integer(Scalar scalar) {
  return scalar >= Scalar::int8 && scalar <= Scalar::uint64;
}
constexpr bool is_floating(Scalar scalar) { return scalar >= Scalar::float16; }

}  // namespace ktune::detail
