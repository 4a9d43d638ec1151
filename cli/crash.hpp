#pragma once

#include <string>

namespace ktune::cli {

/// From now on, a fault in this process prints `message` as an error and exits as a failure.
/// Kernels on a CPU run in this process, so theirs would otherwise end it without a word.
void explain_crashes(const std::string& message, bool as_json);

}  // namespace ktune::cli
