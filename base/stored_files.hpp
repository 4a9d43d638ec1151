#pragma once

// The files that hold what took hours to measure. No writer replaces one by another kind.

#include <string_view>

#include "base/files.hpp"

namespace ktune::detail {

inline constexpr std::string_view capture_start = "ktunecap";

enum class StoredKind : std::uint8_t { none, records, bundle, database, capture };

/// By the contents, whatever the name and even if they are damaged further on.
StoredKind stored_kind(const fs::path& file);
/// "tuning records", "a bundle"
std::string_view title(StoredKind kind);

}  // namespace ktune::detail
