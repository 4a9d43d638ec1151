#pragma once

#include <ktune/value.hpp>
#include <string>
#include <vector>

namespace ktune::detail {

/// A back end's options with the macros taken out of them.
struct CompilerOptions {
  Values macros;
  std::vector<std::string> flags;
};

/// Why "#define NAME VALUE" would not be one macro on one line, or nothing.
std::string macro_fault(const std::string& name, const Value& value);

/// One option an item, however they were grouped, with -D and -I joined to what they take.
std::vector<std::string> option_words(const std::vector<std::string>& options);

/// Refuses, with an InputError that starts with `place`, any option that would let the compiler
/// read a file that the cache key does not cover.
CompilerOptions fold_options(const std::vector<std::string>& options, const std::string& place);

}  // namespace ktune::detail
