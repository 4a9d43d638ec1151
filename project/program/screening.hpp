#pragma once

#include "project/program/launch_model.hpp"
#include "project/program/replay.hpp"

namespace ktune::detail {

using DefineModel = std::function<DefinitionPtr(const LaunchModel&)>;

/// Gives each parameter its own value and the two next to it.
void list_neighbours(LaunchModel& model);

/// Tries each parameter's neighbours, under each way in which the grid might follow. It keeps those
/// parameters that can change with the same results, and lists their values. Of the others it
/// leaves a note. The replay must be of the model after list_neighbours.
void screen_parameters(LaunchModel& model, Replay& replay, const DefineModel& define_model,
                       std::size_t jobs);

}  // namespace ktune::detail
