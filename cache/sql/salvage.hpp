#pragma once

#include <ktune/tuning.hpp>
#include <vector>

#include "cache/sql/database.hpp"

namespace ktune::detail {

/// The tuning records that can still be read from a damaged cache, which is left as it is.
std::vector<Record> records_left_in(const fs::path& damaged, Database::Mode mode);

}  // namespace ktune::detail
