#pragma once

#include <clang/AST/Type.h>

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// Whether it has a name at the end of the source, which a lambda or a local class has not.
bool is_nameable(clang::QualType type);

/// Text for the end of the source, which makes the instances that the request asks for.
std::string instance_probes(const InspectRequest& request);

/// Fills in the kernels, the embedded files and what else the tree shows of the compiler it needs.
void read_kernels(const Parsed& parsed, Inspection& inspection);

/// The part of that which a preamble's tree has, for the parses that will not load all of it.
void read_preamble(const Parsed& parsed);

}  // namespace ktune::detail::frontend
