#pragma once

#include <ktune/cluster.hpp>

namespace ktune::detail {

/// Runs workers for rank 0, until it says to stop.
void serve_rank_zero(Transport& transport);

}  // namespace ktune::detail
