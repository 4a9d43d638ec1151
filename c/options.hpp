#pragma once

// Options that C and Fortran give as text. Each function takes null for none, and names the
// parameter `name` in its errors.

#include <ktune/ktune.h>

#include <filesystem>
#include <ktune/session.hpp>
#include <string>
#include <vector>

namespace ktune::c {

inline bool is_set(const char* text) { return text != nullptr && *text != '\0'; }

/// The items between the separators that are outside brackets, without blanks around them.
std::vector<std::string> items_in(const char* text, char separator = ',');
std::vector<std::filesystem::path> paths_in(const char* text);
std::vector<Formula> formulas_in(const char* text);
/// "A=1 T=unsigned int"
Values values_in(const char* text, const char* name);
/// "A=1,2 B=3"
std::vector<Choice> choices_in(const char* text, const char* name);

SessionOptions options_from(const ktune_session_options_t* options);
KernelOptions options_from(const ktune_kernel_options_t* options);
TuneOptions options_from(const ktune_tune_options_t* options);

/// A Kernel or Step with the macros and the precision, where those are given.
template <class What>
What narrowed(What what, const char* macros, const char* precision) {
  if (is_set(macros)) what = what.with(values_in(macros, "macros"));
  return is_set(precision) ? what.with(parse_precision(precision)) : what;
}

}  // namespace ktune::c
