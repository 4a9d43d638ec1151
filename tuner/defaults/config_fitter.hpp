#pragma once

#include <array>
#include <functional>
#include <optional>

#include "compile/kernel_builds.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// The configuration that a launch gets, with the shape and the build that go with its problem.
struct ChosenConfig {
  const Values* config = nullptr;
  Shape shape;
  const Build* build = nullptr;
  bool tuned = false;
  /// Any other range of these dimensions gets the same configuration and block, if its grid fits.
  bool for_any_range = false;
  /// Along these axes, that holds only for a range that is a whole number of blocks.
  std::array<bool, 3> must_divide{};
  /// The clauses of the records' scopes, or null if there are none. Another launch gets the same
  /// configuration only if the same set of them holds for it.
  const Clauses* clauses = nullptr;
  std::uint64_t holding = 0;  ///< The set that held.
  std::uint64_t needs = 0;    ///< The set without which this configuration may be wrong.
  /// If not null, the configuration is known to be wrong, and no other could take its place.
  const WrongConfig* refusal = nullptr;
};

/// A configuration, and the build for each shape that it has had. It needs several if the source
/// names the macros of the block or the grid.
struct BuiltConfig {
  Values config;
  std::vector<std::pair<Shape, const Build*>> builds;
};

/// How many blocks the device holds at once, for a build that is not loaded. Empty if unknown.
using ResidenceCounter = std::function<std::optional<std::uint64_t>(const Build&, const Shape&)>;

/// Works out whether a configuration can be launched for a problem, and how.
class ConfigFitter {
 public:
  explicit ConfigFitter(KernelBuilds& builds, ResidenceCounter count_resident = {});

  /// Sets the configuration, shape and build of `chosen`, or says why the launch cannot be made.
  /// `fixed` is the caller's own grid and block, or null. Throws if the build cannot be got.
  std::optional<Misfit> fit(BuiltConfig& built, const Problem& problem, const Shape* fixed,
                            ChosenConfig& chosen) const;
  /// The last part of fit(), for a shape that lay_out has given for the build that was chosen.
  std::optional<Misfit> fit_modes(const Problem& problem, ChosenConfig& chosen) const;
  /// Whether the size decides nothing but how many blocks cover the range.
  bool ignores_size() const { return ignores_size_; }

 private:
  KernelBuilds& builds_;
  const Definition& definition_;
  ResidenceCounter count_resident_;
  bool ignores_size_;
  std::uint32_t told_sizes_;  ///< A bit for each named size that is an argument's value.
};

}  // namespace ktune::detail
