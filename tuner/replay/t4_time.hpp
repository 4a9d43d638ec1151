#pragma once

#include <string>

#include "base/document.hpp"

namespace ktune::detail {

struct StatedTime {
  const nlohmann::json* value;  ///< Within the result: a number, a list of them, a word or null.
  double ms_per_unit;
};

/// Finds the kernel's time in one of T4's results, whose measurements may have any names.
/// `file_unit` is the file's `timeunit`, or empty. Throws InputError for a time in an unknown unit.
StatedTime time_in_t4_result(const nlohmann::json& result, const std::string& file_unit);

/// 0 if the result does not tell.
double compile_ms_in_t4_result(const nlohmann::json& result, const std::string& file_unit);

}  // namespace ktune::detail
