#pragma once

#include <ktune/kernel.hpp>

#include "base/document.hpp"
#include "base/files.hpp"

namespace ktune::detail::t1 {

inline Formula formula_in(const Item& item) { return {item.text(), item.place()}; }

/// Reads a KernelSpecification's arguments and references into options that already have their
/// parameters and language. Files are sought in `folder`.
void read_arguments(const Item& specification, const fs::path& folder, KernelOptions& options);

}  // namespace ktune::detail::t1
