#pragma once

// Instructions for the parts of a launch that do not follow a change by themselves.

#include "core/work/space/shape.hpp"
#include "project/program/facts.hpp"

namespace ktune::detail {

struct ShapeChange {
  const ProgramFacts& facts;
  const Values& usual;
  const Values& advised;
  Shape present;
  Shape shape;
};

std::string grid_remark(const ShapeChange& change);
/// Empty if that is known to stay as it is.
std::string shared_remark(const ShapeChange& change);
std::vector<std::string> argument_remarks(const ShapeChange& change);

}  // namespace ktune::detail
