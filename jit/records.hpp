#pragma once

// What the stored records say of one kernel as it is today.

#include <ktune/tuning.hpp>
#include <vector>

#include "core/work/manifest/checks.hpp"
#include "tuner/scope.hpp"

namespace ktune::detail {

/// All the clauses of some records' scopes. A set of them is a mask of bits.
struct Clauses {
  std::vector<Quantity> quantities;
  std::vector<Clause> all;

  friend bool operator==(const Clauses& a, const Clauses& b) { return a.all == b.all; }

  /// The scope's set. Empty if it means nothing here, or there is no bit left for it.
  std::optional<std::uint64_t> add(const std::vector<std::string>& scope);

  template <class Read>
  std::uint64_t holding(const Read& read) const {
    std::uint64_t set = 0;
    for (std::size_t i = 0; i < all.size(); ++i)
      set |= static_cast<std::uint64_t>(all[i].holds(quantities, read)) << i;
    return set;
  }
};

struct Knowledge {
  /// Those whose evidence holds today. Some may have no winner.
  std::vector<Record> records;
  /// What searches have found wrong, and no later one has cleared.
  std::vector<WrongConfig> wrong;
  /// Those of them that were found under other checks than today's.
  std::vector<WrongConfig> inherited;

  /// Why the configuration must not serve this scope, or null. With an empty scope, any finding.
  const WrongConfig* objection_to(const ScopedConfig& choice,
                                  const std::vector<Quantity>& quantities) const;
};

/// `stored` are the records of the definition's job. `default_config` is today's preferred one.
Knowledge sift(std::vector<Record> stored, const Definition& definition,
               const Values& default_config);

}  // namespace ktune::detail
