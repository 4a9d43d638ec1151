#pragma once

// What to tell the user of a source that does not compile.

#include "core/work/kernel/definition.hpp"
#include "core/work/source/inspection.hpp"

namespace ktune::detail {

struct Diagnosis {
  std::string text;  ///< The log's first errors, and one hint if any is known to apply.
  std::size_t error_count = 0;
  bool lacks_header = false;
};

/// `for_host_code` is the hint where the source has more than the compiler in use can take.
Diagnosis diagnose(const Definition& definition, const std::string& log,
                   const Inspection& inspection, const std::string& for_host_code);

/// The line of a log that says the most.
std::string first_error(const std::string& log);

/// Throws an InputError for a variant that nothing reads, where the source has nearly its name.
void check_variants(const Definition& definition, const std::vector<std::string>& library_macros);

}  // namespace ktune::detail
