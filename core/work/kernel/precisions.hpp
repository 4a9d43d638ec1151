#pragma once

// A kernel's precision is a variant that ktune adds itself, so records and bundles follow it.

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

inline constexpr std::string_view precision_variant = "precision";

/// Part of the key. Raise it when the same source would give other code.
constexpr std::uint32_t converter_version(Precision precision) {
  return precision == Precision::double_ ? 2 : 4;
}

/// Puts the variant first among the others, if there are `precisions` and it is not there yet.
void add_precision_variant(KernelOptions& options);

/// Empty for a source that is built as it is written. Throws InputError for a name of none.
std::optional<Precision> precision_of(const KernelSpec& spec);

/// A kernel that lists no `precisions` may have any.
void choose_precision(KernelSpec& spec, Precision precision);

}  // namespace ktune::detail
