#include "jit/tuning/hints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "jit/program.hpp"

namespace ktune::detail {

std::vector<double> log_ratios(const Size& a, const Size& b) {
  std::vector<double> ratios;
  ratios.reserve(3 + a.named.size());
  for (std::size_t axis = 0; axis < 3; ++axis)
    ratios.push_back(
        log_ratio(static_cast<double>(a.range[axis]), static_cast<double>(b.range[axis])));
  for (const auto& [name, value] : a.named) {
    if (const auto other = b.named.find(name); other != b.named.end())
      ratios.push_back(log_ratio(value.real(), other->second.real()));
  }
  return ratios;
}

std::vector<Values> first_guesses(Store& store, const Record& slot, bool with_own,
                                  const Space& space, const Values& default_config) {
  constexpr std::size_t most = 8;
  std::vector<Record> records = store.records({});
  std::erase_if(records, [&](const Record& record) {
    return !record.has_winner || record.source != slot.source || record.kernel != slot.kernel ||
           (!with_own && slot_of(record) == slot_of(slot));
  });
  std::ranges::stable_sort(records, {}, [&](const Record& record) {
    const std::vector<double> ratios = log_ratios(record.size, slot.size);
    return std::tuple(record.model != slot.model, record.variant != slot.variant,
                      std::accumulate(ratios.begin(), ratios.end(), 0.0), record.job != slot.job);
  });
  std::vector<Values> guesses;
  for (const Record& record : records) {
    Values guess = default_config;
    for (auto& [name, value] : guess) {
      const auto won = record.config.find(name);
      if (won != record.config.end() && space.offers(name, won->second)) value = won->second;
    }
    if (guess != default_config && guesses.size() < most) add_once(guesses, guess);
  }
  return guesses;
}

std::vector<std::string> idle_parameters(const Definition& definition, const DeviceInfo& device) {
  std::vector<std::string> remarks;
  for (const Choice& choice : definition.options.tune) {
    // Files for Kernel Tuner list their constants as parameters.
    const bool constant =
        definition.options.dialect == Dialect::kernel_tuner && choice.values.size() == 1;
    if (!constant && !definition.has_use_outside_source(choice.name) &&
        !definition.sources->may_name(choice.name))
      remarks.push_back(fmt::format("nothing uses the parameter {}; is it misspelt?", choice.name));
    if ((choice.name == register_cap_name && !device.limits.has_register_cap) ||
        (choice.name == carveout_name && !device.limits.has_carveout))
      remarks.push_back(fmt::format("{} has no effect on this device", choice.name));
  }
  return remarks;
}

}  // namespace ktune::detail
