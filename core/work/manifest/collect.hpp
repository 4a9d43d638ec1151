#pragma once

#include <ktune/project.hpp>
#include <set>
#include <string>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

/// One source of a project, read.
struct ProjectSource {
  std::string file;
  std::vector<DefinitionPtr> tables;  ///< What its manifest lists, each with its first variant.
  /// The file with only the folder's options, for kernels that have no table. Null where the file
  /// cannot stand alone: it is joined to others, or is plain C or C++.
  DefinitionPtr whole;
  std::string error;                           ///< Why it could not be read.
  std::set<std::string, std::less<>> entries;  ///< Those of `tables`, with no template arguments.
  /// Those whose first kernel is here, if the project has all their kernels. Or a capture's.
  std::vector<DefinitionPtr> steps;

  void add_table(DefinitionPtr table);
};

/// Finds and reads the sources under the project's paths, in the order of their names. A wrong path
/// or manifest is an InputError, while a source that cannot be read only has its own error set.
std::vector<ProjectSource> collect(const Project& project, std::size_t threads);

/// Whether `wanted` ("blur" or "image/blur.cu:blur") names this kernel.
bool names_kernel(std::string_view wanted, std::string_view file, std::string_view name);

}  // namespace ktune::detail
