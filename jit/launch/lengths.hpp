#pragma once

#include <ktune/function.hpp>
#include <vector>

#include "jit/arguments/argument_trees.hpp"
#include "tuner/defaults/config_fitter.hpp"

namespace ktune::detail {

/// An argument whose length follows the configuration.
struct Length {
  std::size_t parameter;
  const Expression* count;
  std::uint64_t element_bytes;
};

/// A kernel's buffers and local arrays of that kind.
class Lengths {
 public:
  static constexpr std::size_t most = 8;
  /// The least bytes of each.
  using Bytes = std::array<std::uint64_t, most>;

  explicit Lengths(const ArgumentTrees& trees);

  auto begin() const { return lengths_.begin(); }
  auto end() const { return lengths_.end(); }
  bool empty() const { return lengths_.empty(); }
  bool has(std::size_t parameter) const;

  Bytes least_bytes(const ChosenConfig& chosen, const Problem& problem) const;
  /// Whether each buffer is long enough.
  bool are_met(const Bytes& least, Arguments flat) const;
  /// Raises the `sizes` of local arrays, and throws an InputError for a buffer that is too short.
  void enforce(const Bytes& least, const Values& config, Arguments arguments,
               std::size_t* sizes) const;

 private:
  const Definition& definition_;
  const std::vector<FlatParameter>& parameters_;
  std::vector<Length> lengths_;
};

}  // namespace ktune::detail
