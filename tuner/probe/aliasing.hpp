#pragma once

// Which of a launch's buffers share memory, and which could be made to.

#include <span>
#include <string>
#include <vector>

#include "tuner/scope.hpp"
#include "tuner/trial/requests.hpp"

namespace ktune::detail {

/// The clause that keeps the buffer of quantity `i` as it lies among these arguments, which start
/// with one for each flat parameter.
Clause place_among_buffers(std::span<const BoundArgument> arguments,
                           const std::vector<Quantity>& quantities, std::size_t i);

/// Such a pointer is the author's promise that no other leads to its memory.
bool is_restricted(const FlatParameter& parameter);

/// Two pointers that could be the same without a launch's being able to tell, since one of them
/// lies in a buffer or a variable.
struct HiddenAlias {
  Redirection redirection;
  std::string names;      ///< "items[0].in and items[0].out"
  bool has_room = false;  ///< The buffer that they then share is no shorter than the other.
};

/// The likeliest ones among the pointers of these launches. One of each pair is written.
std::vector<HiddenAlias> hidden_aliases(const Job& job, std::span<const JobLaunch> launches);

}  // namespace ktune::detail
