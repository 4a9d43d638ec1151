#pragma once

// Clusters, cooperative launches and overlap. Nothing here allocates, but to explain a misfit.

#include "core/work/space/shape.hpp"

namespace ktune::detail {

/// Sets the modes that the options or the caller ask for, and rounds the grid to whole clusters.
std::optional<Misfit> lay_out_modes(const Definition& definition, const Problem& problem,
                                    const Bindings& bindings, Shape& shape);

/// Completes a shape from lay_out with what only the compiled kernel tells: its own cluster, and
/// whether it must cooperate or can overlap. `device` is null if there is only a target. The grid
/// may grow. A second call changes nothing.
std::optional<Misfit> settle_modes(const Definition& definition, const Values& config,
                                   const Problem& problem, const Signature& signature,
                                   const Limits* device, Shape& shape);

/// Whether a settled shape still needs fit_to_device, for which the kernel must be loaded.
inline bool needs_residence(const Shape& shape) {
  return (shape.modes.cooperative || shape.modes.has_cluster()) && shape.grid.total() != 0;
}

/// Fits a settled shape to a device that holds `resident` of its blocks at once. The grid may
/// shrink, so call it before working out the arguments that go by the grid.
std::optional<Misfit> fit_to_device(std::uint64_t resident, Shape& shape);

/// For the kinds of Misfit that these functions give.
std::string explain_modes(const Misfit& misfit, const Shape& shape);

}  // namespace ktune::detail
