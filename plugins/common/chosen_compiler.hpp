#pragma once

#include <ktune/plugin.h>

#include <string>

#include "plugins/common/failure.hpp"
#include "plugins/common/library.hpp"
#include "plugins/common/strings.hpp"

namespace ktune::plugin {

/// Runs a step of the compiler that `variable` may have chosen. If it has, a failure that is not
/// the source's fault says so.
template <class Result>
Result with_chosen_compiler(const char* variable, Result (*step)(const ktune_compile_request&),
                            const ktune_compile_request& request) {
  try {
    return step(request);
  } catch (const Failure& failure) {
    const std::string chosen = environment(variable);
    std::string message = failure.what();
    const bool is_compilers =
        failure.code() == KTUNE_ERROR_UNAVAILABLE || failure.code() == KTUNE_ERROR_INTERNAL ||
        failure.code() == KTUNE_ERROR_UNKNOWN_TARGET ||
        (failure.code() == KTUNE_ERROR_COMPILE && !contains(message, "error"));
    if (chosen.empty() || !is_compilers || contains(message, variable)) throw;
    message.erase(message.find_last_not_of('\n') + 1);
    throw Failure(failure.code(), message + " (" + variable + " is \"" + chosen + "\")");
  }
}

}  // namespace ktune::plugin
