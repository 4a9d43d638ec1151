#pragma once

#include <cstdint>
#include <vector>

#include "base/files.hpp"

namespace ktune::detail {

/// Where a store's files are, and what it may do with them.
struct StoreSettings {
  bool cache_is_off = false;
  fs::path cache;  ///< Empty if it is off, or if nothing says where it should be.
  std::vector<fs::path> bundles;
  std::uint64_t cache_bytes = 0;
  bool trust_cache = false;
};

}  // namespace ktune::detail
