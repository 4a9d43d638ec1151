#include "core/work/source/language.hpp"

#include <fmt/core.h>

#include <ktune/error.hpp>

#include "base/text.hpp"

namespace ktune {
namespace detail {
namespace {

struct LanguageRow {
  Language language;
  std::string_view title;
  std::array<std::string_view, 3> names;
  std::array<std::string_view, 3> extensions;
};

constexpr LanguageRow languages[] = {
    {Language::cuda, "CUDA", {"cuda"}, {".cu", ".cuh"}},
    {Language::hip, "HIP", {"hip"}, {".hip"}},
    {Language::opencl, "OpenCL C", {"opencl"}, {".cl", ".opencl"}},
    {Language::c, "C", {"c"}, {".c"}},
    {Language::cxx, "C++", {"c++", "cpp", "cxx"}, {".cpp", ".cc", ".cxx"}},
};

const LanguageRow& row_of(Language language) {
  for (const LanguageRow& row : languages) {
    if (row.language == language) return row;
  }
  throw Error("a stored kernel has an unknown language");
}

struct ScalarRow {
  Type type;
  std::array<std::string_view, 5> names;
};

constexpr ScalarRow scalars[] = {
    {{Scalar::boolean, 1}, {"bool"}},
    {{Scalar::int8, 1}, {"char", "signed char", "int8", "int8_t"}},
    {{Scalar::uint8, 1}, {"unsigned char", "uchar", "uint8", "uint8_t"}},
    {{Scalar::int16, 2}, {"short", "int16", "int16_t"}},
    {{Scalar::uint16, 2}, {"unsigned short", "ushort", "uint16", "uint16_t"}},
    {{Scalar::int32, 4}, {"int", "int32", "int32_t"}},
    {{Scalar::uint32, 4}, {"unsigned int", "unsigned", "uint", "uint32", "uint32_t"}},
    {{Scalar::int64, 8}, {"long", "long long", "int64", "int64_t"}},
    {{Scalar::uint64, 8}, {"unsigned long", "ulong", "size_t", "uint64", "uint64_t"}},
    {{Scalar::float16, 2}, {"half", "__half", "float16"}},
    {{Scalar::bfloat16, 2}, {"bfloat16", "__nv_bfloat16"}},
    {{Scalar::float32, 4}, {"float", "float32"}},
    {{Scalar::float64, 8}, {"double", "float64"}},
    {{Scalar::long_double, sizeof(long double)}, {"long double"}},
};

const ScalarRow* row_of(Scalar scalar) {
  const auto index = static_cast<std::size_t>(scalar) - 1;
  return index < std::size(scalars) ? &scalars[index] : nullptr;
}

}  // namespace

std::optional<Language> language_of(const fs::path& path) {
  const std::string extension = lower_case(path.extension().native());
  for (const LanguageRow& row : languages) {
    if (!extension.empty() && contains(row.extensions, extension)) return row.language;
  }
  return std::nullopt;
}

bool is_header(const fs::path& path) { return lower_case(path.extension().native()) == ".cuh"; }

std::optional<Language> language_named(std::string_view name) {
  for (const LanguageRow& row : languages) {
    if (!name.empty() && contains(row.names, lower_case(name))) return row.language;
  }
  return std::nullopt;
}

std::string_view title(Language language) { return row_of(language).title; }

std::string describe(const Type& type) {
  const ScalarRow* row = row_of(type.scalar);
  if (row == nullptr)
    return type.size == 0 ? "bytes" : fmt::format("a {}-byte structure", type.size);
  if (type.size <= row->type.size) return std::string(row->names[0]);
  return fmt::format("{} x {}", row->names[0], type.size / row->type.size);
}

std::optional<Type> type_named(std::string_view name) {
  for (const ScalarRow& row : scalars) {
    if (!name.empty() && contains(row.names, name)) return row.type;
  }
  return std::nullopt;
}

std::uint32_t size_of(Scalar scalar) {
  const ScalarRow* row = row_of(scalar);
  return row == nullptr ? 0 : row->type.size;
}

}  // namespace detail

std::string_view to_string(Language language) { return detail::row_of(language).names[0]; }

}  // namespace ktune
