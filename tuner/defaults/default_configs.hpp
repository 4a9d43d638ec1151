#pragma once

#include <deque>
#include <memory>
#include <span>

#include "tuner/defaults/config_fitter.hpp"

namespace ktune::detail {

/// The first of these findings that speaks against the configuration, or null. With the caller's
/// own grid and block (`fixed`), a finding about another block does not.
const WrongConfig* objection_to(std::span<const WrongConfig> wrong, const Values& config,
                                const Shape* fixed);

/// Throws the InputError for a launch that has nothing but a wrong configuration.
[[noreturn]] void refuse_wrong(const Definition& definition, const Values& config,
                               const WrongConfig& finding);

/// Whether a grid that was worked out for one configuration means the same with the other.
bool covers_alike(const Rules& rules, const Values& a, const Values& b);

/// A kernel's spaces, and the configurations that it gets without tuning. A launch falls back on
/// those, and a search starts from them and compares with them. For one thread at a time. What it
/// returns is valid for as long as it lives.
class DefaultConfigs {
 public:
  explicit DefaultConfigs(KernelBuilds& builds, ResidenceCounter count_resident = {})
      : builds_(builds),
        definition_(*builds.definition()),
        fitter_(builds, std::move(count_resident)) {}

  KernelBuilds& builds() const { return builds_; }
  const ConfigFitter& fitter() const { return fitter_; }
  /// Launches with an explicit grid and block may have a space of their own, since the block that
  /// the source shows does not bind them.
  /// `pins` are values that a step gives some parameters, which are then their defaults.
  const Space& space(std::uint32_t dimensions, bool is_explicit = false, const Values& pins = {}) {
    return of_space(dimensions, is_explicit, pins).space;
  }
  /// That space's first configuration, whether or not it suits any problem.
  const Values& preferred(std::uint32_t dimensions, bool is_explicit = false) {
    return of_space(dimensions, is_explicit).defaults.front().config;
  }

  /// The first configuration, in the listed order, that can be launched for the problem. `fixed`
  /// gives an explicit grid and block. Throws an InputError if there is none.
  ChosenConfig choose(const Problem& problem, const Shape* fixed = nullptr,
                      const Values& pins = {});
  /// The same for a problem of which only the number of dimensions is known.
  ChosenConfig choose_for_any_size(std::uint32_t dimensions);
  /// In place of a default that has proved wrong: the first configuration that has not.
  std::optional<ChosenConfig> substitute_for(const Values& config,
                                             std::span<const WrongConfig> wrong,
                                             const Problem& problem, const Shape* fixed = nullptr);

 private:
  struct OfSpace {
    Space space;
    std::deque<BuiltConfig> defaults;  ///< Only the first, until that has not suited some problem.
    bool has_all_defaults = false;
    /// Defaults whose blocks were changed so as to cover a range exactly.
    std::map<std::pair<const BuiltConfig*, std::array<std::uint64_t, 3>>, BuiltConfig> fitted;
    std::deque<BuiltConfig> substitutes;
    Values pins;
  };

  OfSpace& of_space(std::uint32_t dimensions, bool is_explicit = false, const Values& pins = {});
  /// Like ConfigFitter::fit, but if the block does not cover the range exactly, tries one that
  /// does.
  std::optional<Misfit> fit(OfSpace& configs, BuiltConfig& built, const Problem& problem,
                            const Shape* fixed, ChosenConfig& chosen);
  ChosenConfig choose(OfSpace& configs, const Problem& problem, const Shape* fixed);

  KernelBuilds& builds_;
  const Definition& definition_;
  ConfigFitter fitter_;
  std::array<std::unique_ptr<OfSpace>, 6> spaces_;  ///< By dimensions, and then the explicit ones.
  std::map<std::string, std::unique_ptr<OfSpace>> pinned_;
};

}  // namespace ktune::detail
