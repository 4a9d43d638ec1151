#pragma once

#include <vector>

#include "core/work/manifest/collect.hpp"
#include "jit/services.hpp"

namespace ktune::detail {

/// Whether it is worth a compile or an inspection to look for kernels in it.
bool may_have_kernels(const Definition& definition);

/// One kernel of a file that has no table for it.
DefinitionPtr kernel_of(const Definition& whole, const std::string& name);

/// Whether one of the source's tables is for this kernel, or for an instance of it.
bool has_table(const ProjectSource& source, const Signature& kernel);

/// Reads signatures without compiling, for the target or else for the usual one of its language.
std::vector<Signature> read_signatures(Toolchain& toolchain, const DefinitionPtr& definition,
                                       const Target* target = nullptr);

/// The project's sources. If it names kernels or steps, only those are left, each kernel as a
/// table. A name that is unknown or ambiguous is an InputError.
std::vector<ProjectSource> select_sources(Services& services, const Project& project);

}  // namespace ktune::detail
