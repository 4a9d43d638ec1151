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

/// Refuses, with an InputError that starts with `place`, any option that would let the compiler
/// read a file that the cache key does not cover.
CompilerOptions fold_options(const std::vector<std::string>& options, const std::string& place);

}  // namespace ktune::detail
