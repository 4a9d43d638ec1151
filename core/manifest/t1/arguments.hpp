#pragma once

#include "core/manifest/t1/document.hpp"

namespace ktune::detail::t1 {

/// Reads a KernelSpecification's arguments and references into options that already have their
/// parameters and language. Files are sought in `folder`.
void read_arguments(const Item& specification, const fs::path& folder, KernelOptions& options);

}  // namespace ktune::detail::t1
