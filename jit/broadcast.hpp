#pragma once

#include "compile/kernel_builds.hpp"

namespace ktune::detail {

/// What one rank has found of a kernel and sent to the others, so that all launch it alike.
struct Broadcast {
  std::vector<Record> records;
  SuppliedBuilds builds;
};

}  // namespace ktune::detail
