#pragma once

#include <ktune/cache.hpp>

#include "cache/store.hpp"

namespace ktune::detail {

/// Describes each stored binary, layer by layer.
void list_entries(Store& store, const std::function<void(const CacheEntry&)>& visit);

}  // namespace ktune::detail
