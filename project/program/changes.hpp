#pragma once

#include <ktune/project.hpp>

#include "core/work/space/shape.hpp"
#include "project/program/facts.hpp"

namespace ktune::detail {

/// "src/blur.cu:12"
std::string file_and_line(const ProgramLine& line, const fs::path& folder);

/// Gives the advice the lines that take the program from `usual` to its configuration. A parameter
/// that has a keeper keeps its value in the source for that line's sake, and the kernel or the
/// launch gets one of its own.
/// `all_shared_bytes` are those of that configuration, both static and dynamic.
void add_changes(const Definition& definition, const ProgramFacts& facts, const Values& usual,
                 const Limits& limits,
                 const std::function<const ProgramLine*(const ParameterFacts&)>& keeper_of,
                 std::int64_t all_shared_bytes, Advice& advice);

/// Where kernels change one line in different ways, all but the first get a remark in place of a
/// new line.
void mind_shared_lines(std::span<Advice> all);

}  // namespace ktune::detail
