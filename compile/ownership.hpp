#pragma once

// Kernels may have the very same sources and differ only in macros or options. These tell whose
// a stored thing is.

#include "compile/inputs.hpp"

namespace ktune::detail {

/// Whether some variant and configuration of the definition has these macros and options.
bool made_for(const Definition& definition, const CompileInputs& inputs);

/// Whether the record is for some variant of the definition, or for a kernel of a whole file.
/// Where that cannot be told without the record's back end or a compile, the sources decide.
bool made_for(const Definition& definition, const Record& record);

}  // namespace ktune::detail
