#pragma once

#include <ktune/project.hpp>

#include "core/work/space/shape.hpp"
#include "project/program/facts.hpp"

namespace ktune::detail {

/// "src/blur.cu:12"
std::string file_and_line(const ProgramLine& line, const fs::path& folder);

/// Gives the advice the lines that take the program from `usual` to its configuration. A parameter
/// that `is_by_launch` keeps its value in the source, and the launch gets a shape of its own.
void add_changes(const Definition& definition, const ProgramFacts& facts, const Values& usual,
                 const Limits& limits,
                 const std::function<bool(const ParameterFacts&)>& is_by_launch, Advice& advice);

}  // namespace ktune::detail
