#pragma once

#include "core/inspect/parameters.hpp"

namespace ktune::detail::inspect {

/// The first argument of __launch_bounds__, or 0.
std::uint32_t read_max_threads(const Function& function, Probes& probes);

/// The arguments of reqd_work_group_size, or zeros.
std::array<std::uint32_t, 3> read_required_block(CXCursor function, Probes& probes);

}  // namespace ktune::detail::inspect
