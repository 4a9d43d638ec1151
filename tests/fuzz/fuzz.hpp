#pragma once

// Each parser as a function of bytes, for libFuzzer and for seeded tests alike.

#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::fuzz {

using Inputs = std::vector<std::string>;

struct Subject {
  std::string_view name;
  /// Returns whether the parser took the input, and throws if a property does not hold.
  bool (*check)(const std::string& input);
  /// Inputs that it takes.
  Inputs (*seeds)();
  int mutants;  ///< How many the seeded test tries.
};

extern const Subject expression, selector, scanner;
extern const Subject npy, capture, archive;

inline const Subject* const subjects[] = {&expression, &selector, &scanner,
                                          &npy,        &capture,  &archive};

/// Throws a std::logic_error, which no parser's own error can be taken for.
void require(bool holds, const char* property);

/// A few edits, which mostly keep words whole and take their material from `seeds`.
std::string mutate(std::string input, const Inputs& seeds, std::mt19937& random);

/// A file of the checkout.
std::string tree_file(std::string_view path);

/// A folder of this process's own, which is removed when it exits.
const std::string& scratch_folder();

}  // namespace ktune::fuzz
