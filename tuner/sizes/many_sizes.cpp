#include "tuner/sizes/many_sizes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "base/text.hpp"
#include "tuner/sizes/cover.hpp"

namespace ktune::detail {
namespace {

const Trial* trial_in(const TuneResult& result, const Values& config) {
  const auto found = std::ranges::find(result.trials, config, &Trial::config);
  return found == result.trials.end() ? nullptr : &*found;
}

class ManySizes {
 public:
  ManySizes(std::span<TuneResult> results, const RevisitSize& revisit_size)
      : revisit_size_(revisit_size) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].error.empty()) sizes_.push_back({i, results[i]});
    }
  }

  std::vector<Values> winners() const {
    std::vector<Values> all;
    for (const OneSize& size : sizes_) add_once(all, size.result.best.config);
    return all;
  }

  /// Times these wherever they have not been tried. One that was `recorded` before the searches is
  /// still a size's record if its search did not get to it.
  void try_everywhere(const std::vector<Values>& configs,
                      const std::vector<Values>& recorded = {}) {
    for (OneSize& size : sizes_) {
      std::vector<Values> rivals = configs;
      std::erase_if(rivals, [&](const Values& each) { return trial_in(size.result, each); });
      if (rivals.empty()) continue;
      const bool may_be_record = std::ranges::find_first_of(rivals, recorded) != rivals.end();
      revisit(size, {size.result,
                     std::move(rivals),
                     {},
                     may_be_record ? Revisit::Records::always : Revisit::Records::news});
    }
    replace_refuted();
  }

  /// No launch takes a winner that was found wrong in its scope, so its size needs another.
  void replace_refuted() {
    for (OneSize& size : sizes_) {
      const Values winner = size.result.best.config;
      const bool is_refuted = std::ranges::any_of(sizes_, [&](const OneSize& other) {
        const Trial* trial = trial_in(other.result, winner);
        return trial != nullptr && (trial->status == Trial::Status::wrong_result ||
                                    trial->status == Trial::Status::crashed);
      });
      if (!is_refuted || contains(size.reexamined, winner)) continue;
      size.reexamined.push_back(winner);
      revisit(size, {size.result});
    }
  }

  void keep_fewest(double margin) {
    // One that is nobody's winner may be good enough for many.
    try_everywhere(cover(margin));
    for (OneSize& size : sizes_) size.winner = size.result.best.config;
    // A choice that fails its careful timing or its probes is struck out. That timing may also show
    // a smaller set, but noise must not keep this going.
    for (int spare_rounds = 2; spare_rounds >= 0;) {
      const std::vector<Values> chosen = cover(margin);
      bool holds = true;
      for (std::size_t i = 0; i < sizes_.size() && holds; ++i)
        holds = impose(sizes_[i], chosen[i], margin);
      if (holds) --spare_rounds;
    }
    if (sizes_.empty()) return;
    const std::size_t count = winners().size();
    add_note(sizes_.back().result,
             fmt::format("{} every size within {:g}% of its best",
                         count == 1 ? "one configuration serves"
                                    : fmt::format("{} configurations together serve", count),
                         100 * margin));
  }

 private:
  struct OneSize {
    std::size_t index;
    TuneResult& result;
    Values winner;  ///< Before another was imposed.
    std::vector<Values> struck_out;
    std::vector<Values> reexamined;
  };

  /// Returns whether it went well. If not, the record and the result are as they were.
  bool revisit(OneSize& size, const Revisit& revisit) {
    TuneResult later;
    try {
      revisit_size_(size.index, revisit, later);
    } catch (const Error& error) {
      log(Level::info, error.what());
      return false;
    }
    TuneResult& result = size.result;
    result.compiled += later.compiled;
    for (const Trial& trial : later.trials) {
      const auto known = std::ranges::find(result.trials, trial.config, &Trial::config);
      if (known == result.trials.end()) {
        result.trials.push_back(trial);
      } else if (later.best.time_ms) {
        const Trial first = std::exchange(*known, trial);
        known->compile_ms = first.compile_ms;
        known->reused = first.reused;
      }
    }
    if (!later.best.time_ms) return true;
    if (later.best.config != result.best.config && (!later.scope.empty() || !result.scope.empty()))
      result.note = later.note;  // It gives the reason for the scope.
    result.best = *trial_in(result, later.best.config);
    result.default_trial = result.trials.front();
    result.scope = later.scope;
    result.otherwise = later.otherwise;
    return true;
  }

  /// One that is slower than this is out of the margin.
  static double limit(const OneSize& size, double margin) {
    double least = INFINITY;
    for (const Trial& trial : size.result.trials)
      least = std::min(least, trial.time_ms.value_or(INFINITY));
    return least * (1 + margin);
  }

  /// For each size, one of the fewest configurations that serve them all.
  std::vector<Values> cover(double margin) const {
    std::vector<Values> configs;
    const auto number_of = [&](const Values& config) {
      add_once(configs, config);
      return static_cast<std::size_t>(std::ranges::find(configs, config) - configs.begin());
    };
    Servers servers;
    for (const OneSize& size : sizes_) {
      const Values& winner = size.winner.empty() ? size.result.best.config : size.winner;
      const double most = limit(size, margin);
      std::vector<const Trial*> near;
      for (const Trial& trial : size.result.trials) {
        if (trial.config == winner ||
            (trial.time_ms && *trial.time_ms <= most && !contains(size.struck_out, trial.config)))
          near.push_back(&trial);
      }
      // Of equally small sets, that with the size's own winner or present record is taken.
      std::ranges::stable_sort(near, {}, [&](const Trial* trial) {
        return std::tuple(trial->config != winner, trial->config != size.result.best.config,
                          trial->time_ms);
      });
      std::vector<std::size_t>& own = servers.emplace_back();
      for (const Trial* trial : near) own.push_back(number_of(trial->config));
    }
    std::vector<Values> chosen;
    for (const std::size_t number : smallest_cover(servers)) chosen.push_back(configs[number]);
    return chosen;
  }

  /// Records it, and returns whether it is as good as it had seemed.
  bool impose(OneSize& size, const Values& config, double margin) {
    if (config == size.result.best.config) return true;
    const bool is_recorded = revisit(size, {size.result, {}, config});
    if (config == size.winner || (is_recorded && size.result.best.time_ms <= limit(size, margin)))
      return true;
    size.struck_out.push_back(config);
    return false;
  }

  const RevisitSize& revisit_size_;
  std::vector<OneSize> sizes_;
};

}  // namespace

void reconcile_sizes(std::span<TuneResult> results, const TuneOptions& options,
                     const std::vector<Values>& recorded, const RevisitSize& revisit_size) {
  if (!options.config.empty()) return;
  ManySizes sizes(results, revisit_size);
  sizes.replace_refuted();
  if (options.within || (options.budget == 0 && options.time <= Seconds(0))) {
    std::vector<Values> winners = sizes.winners();
    for (const Values& config : recorded) add_once(winners, config);
    sizes.try_everywhere(winners, recorded);
  }
  if (options.within) sizes.keep_fewest(*options.within);
}

}  // namespace ktune::detail
