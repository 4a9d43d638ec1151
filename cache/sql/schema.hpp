#pragma once

#include <cstdint>

#include "cache/sql/database.hpp"

namespace ktune::detail {

/// Caches and bundles have the same tables, and are told apart by SQLite's application id.
enum class Format : std::uint8_t { empty, cache, bundle };

/// Throws CacheError if the database is not ktune's, or comes from a newer release.
Format format_of(Database& database);

/// Makes the tables, unless another process just has.
void create_tables(Database& database, Format format);

}  // namespace ktune::detail
