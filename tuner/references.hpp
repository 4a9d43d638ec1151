#pragma once

#include "tuner/defaults/default_configs.hpp"
#include "tuner/probe/probe_runner.hpp"

namespace ktune::detail {

/// A reference that is whatever `choose` gives for a size, and nothing where that is an error.
ReferenceAt wherever_launchable(std::function<ChosenConfig(const Problem&)> choose);

/// A search may pin parameters, as `-D NAME=VALUE` does, to other values than their defaults. Its
/// winner serves launches without the pins only if it gives the results that those get.
struct Unpinned {
  Values pins;
  Values config;  ///< The default of those launches.
  ReferenceAt reference_at;

  /// If the winner's results have a `difference` from theirs, restricts the record to launches with
  /// the pins. Returns whether it did.
  bool confine(Record& record, const std::string& difference, TuneResult& result) const;
};

/// Builds the other kernels whose results a search compares with.
class References {
 public:
  /// `definition` is that of the kernel being tuned. `obtained` sees every binary.
  References(Resolver& resolver, Toolchain& toolchain, DefinitionPtr definition,
             const Destination& destination, std::function<void(const ObtainedBinary&)> obtained)
      : resolver_(resolver),
        toolchain_(toolchain),
        definition_(std::move(definition)),
        destination_(destination),
        obtained_(std::move(obtained)) {}

  /// The caller's reference kernel, or else the manifest's. An empty function if there is neither.
  ReferenceAt reference_kernel(const std::optional<Kernel>& given, const Problem& problem,
                               const Values& default_config) const;
  /// Empty unless pins have displaced the default.
  std::optional<Unpinned> unpinned(const Problem& problem, const Values& default_config) const;

 private:
  /// Another definition's default configuration, at this one's sizes.
  std::function<ChosenConfig(const Problem&)> default_of(const DefinitionPtr& other) const;

  Resolver& resolver_;
  Toolchain& toolchain_;
  DefinitionPtr definition_;
  const Destination& destination_;
  std::function<void(const ObtainedBinary&)> obtained_;
};

}  // namespace ktune::detail
