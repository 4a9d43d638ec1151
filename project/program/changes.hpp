#pragma once

#include <ktune/project.hpp>

#include "core/work/space/shape.hpp"
#include "project/program/facts.hpp"

namespace ktune::detail {

/// "src/blur.cu:12"
std::string file_and_line(const ProgramLine& line, const fs::path& folder);

/// Gives the advice the lines that take the program from `usual` to its configuration.
void add_changes(const Definition& definition, const ProgramFacts& facts, const Values& usual,
                 const Limits& limits, Advice& advice);

}  // namespace ktune::detail
