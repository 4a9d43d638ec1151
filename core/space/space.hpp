#pragma once

#include <string>
#include <vector>

#include "core/space/listing.hpp"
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
  /// If they are too many, a sample that has those of `wanted` too.
  Listing list(const Problem& problem, std::uint64_t seed = 0,
               const std::vector<Values>& wanted = {}) const;
  bool contains(const Values& config) const;
  /// Whether the parameter may take that value.
  bool offers(const std::string& name, const Value& value) const;

  /// Valid or not.
  double combinations() const;
  /// Whether the binaries that it needs can be told without knowing the kernel's signature.
  bool decides_binaries_alone() const;

  /// What the sweep leaves out and why, or empty.
  const std::string& note() const { return note_; }
  /// Changes when the set of configurations does, or how they are checked.
  Digest digest() const;

 private:
  void add_blocks(std::uint32_t dimensions, const Signature& signature, const Resources& resources);

  DefinitionPtr definition_;
  Limits limits_;
  std::vector<Choice> listed_;
  std::vector<Values> blocks_;  ///< Values for the block's unlisted axes, the default first.
  std::string note_;
};

}  // namespace ktune::detail
