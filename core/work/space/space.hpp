#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/work/space/blocks.hpp"
#include "core/work/space/conditions.hpp"
#include "core/work/space/listing.hpp"

namespace ktune::detail {

/// The configurations that a kernel may take: what its manifest lists, times the built-in sweep.
class Space {
 public:
  /// `signature` and `resources` are those of any one configuration, and may be left empty in
  /// order to find the first one to compile.
  Space(DefinitionPtr definition, std::uint32_t dimensions, const Limits& limits,
        const Signature& signature = {}, const Resources& resources = {});

  /// The signature with these values of the listed parameters, if it can be had.
  using SignatureOf = std::function<std::optional<Signature>(const Values& config)>;
  /// Where a listed parameter is the constant that shows the block, makes the block follow it.
  void follow_parameters(const SignatureOf& signature_of);

  /// Up to `most` configurations that may serve as the default, best first. If none meets even the
  /// constraints that need no size, throws an InputError that says why.
  std::vector<Values> defaults(std::size_t most) const;
  /// Every configuration that is valid for the problem, as far as is known before compiling.
  /// If they are too many or too slow to find, a sample.
  Listing list(const Problem& problem, const ListingOptions& options = {}) const;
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
  /// An axis of the block that has a size for each value of a parameter.
  struct Tie {
    std::string axis;
    Choice parameter;
    std::vector<Value> sizes;

    bool holds(const Values& config) const;
  };

  void add_blocks(std::uint32_t dimensions, const Resources& resources);
  void explain_unswept(bool is_required, std::uint32_t dimensions);
  /// Conditions on `parameters` for the ties.
  void add_ties(const std::vector<Choice>& parameters, std::vector<Condition>& conditions) const;
  /// Adds the valid configurations of these to `found`, until it has `most`. Gives whether all were
  /// looked at.
  bool find_defaults(const std::vector<Choice>& choices, const std::vector<Values>& blocks,
                     std::size_t most, std::vector<Values>& found) const;
  /// Whether it is a block that a launch may get in order to cover its range exactly.
  bool is_fitted_block(const Values& block) const;
  std::vector<Values> blocks_for(const Problem& problem, const std::vector<Values>& wanted) const;

  DefinitionPtr definition_;
  Limits limits_;
  std::vector<Choice> listed_;
  std::vector<Values> blocks_;  ///< Values for the block's unlisted axes, the default first.
  std::string note_;
  Signature signature_;  ///< Only what bears on the block.
  OpenNeeds needs_;
  Block usual_;  ///< The default, were it not for the needs.
  std::uint64_t most_threads_ = 0;
  bool has_one_binary_ = false;
  std::vector<Tie> ties_;
};

}  // namespace ktune::detail
