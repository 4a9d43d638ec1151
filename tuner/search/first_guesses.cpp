#include "tuner/search/first_guesses.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "cache/records.hpp"
#include "tuner/record/sizes.hpp"

namespace ktune::detail {
namespace {

/// Orders the same kernel's other problems, from the most alike.
std::tuple<bool, bool, double, bool> unlikeness(const Record& slot, const Record& other) {
  const std::vector<double> ratios = log_ratios(other.size, slot.size);
  return {other.model != slot.model, other.variant != slot.variant,
          std::accumulate(ratios.begin(), ratios.end(), 0.0), other.job != slot.job};
}

}  // namespace

std::vector<Values> first_guesses(
    Store& store, const Record& slot, bool with_own,
    const std::function<bool(const std::string&, const Value&)>& offers,
    const Values& default_config) {
  constexpr std::size_t most = 8;
  std::vector<Record> records = store.records({});
  std::erase_if(records, [&](const Record& record) {
    return !record.has_winner || record.source != slot.source || record.kernel != slot.kernel ||
           (!with_own && slot_of(record) == slot_of(slot));
  });
  std::ranges::stable_sort(records, {}, std::bind_front(unlikeness, std::cref(slot)));
  std::vector<Values> guesses;
  for (const Record& record : records) {
    Values guess = default_config;
    for (auto& [name, value] : guess) {
      const auto won = record.config.find(name);
      if (won != record.config.end() && offers(name, won->second)) value = won->second;
    }
    if (guess != default_config && guesses.size() < most) add_once(guesses, guess);
  }
  return guesses;
}

std::vector<std::vector<Trial>> neighbours_trials(Store& store, const Record& slot) {
  constexpr std::size_t most = 3;
  constexpr std::size_t least_trials = 8;
  std::vector<std::vector<Trial>> found;
  store.read_each([&](const Contents& contents, const LayerInfo& layer) {
    if (layer.kind() == LayerInfo::Kind::bundle) return;
    std::vector<StoredSearch> searches = contents.searches();
    std::erase_if(searches, [&](const StoredSearch& search) {
      return search.record.source != slot.source || search.record.kernel != slot.kernel ||
             slot_of(search.record) == slot_of(slot) || !search.error.empty();
    });
    std::ranges::stable_sort(
        searches, {}, [&](const StoredSearch& search) { return unlikeness(slot, search.record); });
    for (const StoredSearch& search : searches) {
      if (found.size() == most) break;
      std::vector<Trial> trials;
      for (StoredTrial& row : contents.trials(search.record))
        trials.push_back(std::move(row.trial));
      if (trials.size() >= least_trials) found.push_back(std::move(trials));
    }
  });
  return found;
}

}  // namespace ktune::detail
