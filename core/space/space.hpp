#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/space/shape.hpp"

namespace ktune::detail {

/// The configurations that a kernel may take: what its manifest lists, times the built-in sweep.
class Space {
 public:
  /// `signature` and `resources` are those of any one configuration, and may be left empty in
  /// order to find the first one to compile.
  Space(DefinitionPtr definition, std::uint32_t dimensions, const Limits& limits,
        const Signature& signature = {}, const Resources& resources = {});

  /// Up to `most` configurations that may serve as the default, best first. If none meets even the
  /// constraints that need no size, throws an InputError that says why.
  std::vector<Values> defaults(std::size_t most) const;
  /// Every configuration that is valid for the problem, as far as is known before compiling.
  std::vector<Values> all(const Problem& problem) const;
  bool contains(const Values& config) const;

  /// What the sweep leaves out and why, or empty.
  const std::string& note() const { return note_; }
  /// Changes when the set of configurations does.
  Digest digest() const;

 private:
  /// Calls `visit` with each combination in order, while it returns true.
  void combine(const std::vector<Choice>& choices, const std::vector<Values>& blocks,
               const std::function<bool(const Values&)>& visit) const;
  void add_blocks(std::uint32_t dimensions, const Signature& signature, const Resources& resources);

  DefinitionPtr definition_;
  Limits limits_;
  std::vector<Choice> listed_;
  std::vector<Values> blocks_;  ///< Values for the block's unlisted axes, the default first.
  std::string note_;
};

}  // namespace ktune::detail
