#include "core/runtime/device/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ktune/detail/units.hpp>
#include <map>
#include <set>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/runtime/device/selector.hpp"

namespace ktune::detail {
namespace {

using DeviceInfos = std::vector<DeviceInfo>;

/// What one selection leaves for the next. Never destroyed.
struct SelectionHistory {
  std::mutex mutex;
  std::map<std::string, std::size_t> turns;  ///< By the ids of the devices that take turns.
  std::set<std::string> warned;

  static SelectionHistory& get() {
    static auto& history = *new SelectionHistory;
    return history;
  }
};

/// Ranks are shared out among the GPUs, and reach a CPU only where there are none.
void keep_gpus_if_any(DeviceInfos& devices) {
  const auto is_gpu = [](const DeviceInfo& device) { return device.type == "gpu"; };
  if (std::ranges::any_of(devices, is_gpu)) std::erase_if(devices, std::not_fn(is_gpu));
}

/// A GPU that two back ends see is as fast in both, so the earlier back end gets it.
void sort_by_speed(DeviceInfos& devices) {
  std::map<std::string, const DeviceInfo*> first;
  std::map<std::string, double> speeds;
  for (const DeviceInfo& device : devices) {
    const DeviceInfo& seen = *first.try_emplace(device.identity, &device).first->second;
    speeds[device.id] =
        (device.type == "gpu" && seen.backend != device.backend ? seen : device).gflops;
  }
  std::ranges::stable_sort(devices, std::greater(),
                           [&](const DeviceInfo& device) { return speeds.at(device.id); });
}

class DeviceSearch {
 public:
  DeviceSearch(std::optional<Precision> precision, const DeviceAccess& access)
      : precision_(precision), access_(access) {}

  std::optional<DeviceInfo> find(const std::vector<DeviceChoice>& choices) {
    for (const DeviceChoice& choice : choices) {
      const std::vector<const Backend*> reached = backends_of(choice);
      DeviceInfos matches;
      for (const Backend* backend : reached) {
        std::ranges::copy_if(devices(*backend, access_.list), std::back_inserter(matches),
                             [&](const DeviceInfo& device) { return choice.accepts(device); });
        const bool is_last = backend == reached.back();
        if (matches.empty() || (choice.rule == DeviceChoice::Rule::best && !is_last)) continue;
        if (auto found =
                pick(choice, std::exchange(matches, {}), is_last && &choice == &choices.back())) {
          for (const auto& [device, failure] : failed_) warn_of_passing_over(device, failure);
          return found;
        }
        // An index counts within one back end, or "gpu:1" could be the first GPU seen again.
        if (choice.rule == DeviceChoice::Rule::position) break;
      }
    }
    return std::nullopt;
  }

  /// Why nothing was found, and what there is.
  std::string explain() {
    std::string present;
    for (const Backend* backend : backends()) {
      for (const DeviceInfo& device : devices(*backend, access_.list_others, false)) {
        present += fmt::format("\n  {} ({}): {}, {}, {}", device.id, device.name, device.type,
                               device.vendor, format_bytes(device.memory_bytes));
      }
    }
    std::string text;
    for (const std::string& reason : reasons_)
      text += (reasons_.size() == 1 ? ": " : "\n  ") + reason;
    if (backends().empty()) return text + "\nNo plugin is enabled.";
    return text + (present.empty() ? "\nThis machine has none." : "\nThe devices are:" + present);
  }

 private:
  std::vector<const Backend*> backends_of(const DeviceChoice& choice) {
    if (choice.backend.empty()) return backends();
    try {
      return {&backend_named(choice.backend)};
    } catch (const InputError& error) {
      add_once(reasons_, std::string(error.what()));
      return {};
    }
  }

  const DeviceInfos& devices(const Backend& backend, const DeviceLister& list, bool wanted = true) {
    const auto [entry, is_new] = listed_.try_emplace(&backend);
    try {
      if (is_new) entry->second = list(backend);
    } catch (const Error& error) {
      if (wanted) reasons_.push_back(fmt::format("{}: {}", backend.name(), error.what()));
    }
    return entry->second;
  }

  std::optional<DeviceInfo> pick(const DeviceChoice& choice, DeviceInfos matches, bool is_last) {
    using Rule = DeviceChoice::Rule;
    if (choice.rule == Rule::position) {
      if (choice.position >= matches.size()) return std::nullopt;
      matches = {DeviceInfo(matches[choice.position])};
    }
    std::erase_if(matches, [&](const DeviceInfo& device) { return !has_precision(device); });
    const bool by_rank =
        choice.rule == Rule::local_rank || (choice.rule == Rule::fastest && access_.local_rank);
    if (by_rank || choice.rule == Rule::round_robin) {
      keep_gpus_if_any(matches);
    } else {
      sort_by_speed(matches);
    }
    const std::size_t first = !by_rank             ? 0
                              : access_.local_rank ? *access_.local_rank
                                                   : local_rank();
    std::vector<bool> tried(matches.size());
    for (std::size_t count = 0; count < matches.size();) {
      const std::size_t at =
          (choice.rule == Rule::round_robin ? take_turn(matches) : first + count) % matches.size();
      if (tried[at]) continue;  // Other threads have taken turns meanwhile.
      tried[at] = true;
      if (opens(matches[at], ++count == matches.size() && is_last)) return matches[at];
    }
    return std::nullopt;
  }

  static std::size_t take_turn(const DeviceInfos& devices) {
    std::string ids;
    for (const DeviceInfo& device : devices) ids += device.id + ' ';
    SelectionHistory& history = SelectionHistory::get();
    const std::scoped_lock lock(history.mutex);
    return history.turns[ids]++;
  }

  bool has_precision(const DeviceInfo& device) {
    if (!precision_ || device.has(*precision_)) return true;
    add_once(reasons_, fmt::format("{} lacks the precision {}", device.id, to_string(*precision_)));
    return false;
  }

  bool opens(const DeviceInfo& device, bool is_last) {
    if (std::ranges::any_of(failed_, [&](const auto& each) { return each.first.id == device.id; }))
      return false;
    try {
      access_.open(device, is_last && failed_.empty());
      return true;
    } catch (const Error& error) {
      failed_.emplace_back(device, error.what());
      reasons_.emplace_back(error.what());
      return false;
    }
  }

  std::optional<Precision> precision_;
  const DeviceAccess& access_;
  std::map<const Backend*, DeviceInfos> listed_;
  std::vector<std::pair<DeviceInfo, std::string>> failed_;
  std::vector<std::string> reasons_;
};

/// `origin` is left empty for the default selection.
std::vector<DeviceChoice> choices_for(std::string_view selection, std::string& origin) {
  const bool is_given = !trim(selection).empty();
  const std::string text(trim(is_given ? std::string(selection) : environment("KTUNE_DEVICE")));
  if (text.empty()) {
    const std::vector<DeviceChoice> inherited = inherited_selection(origin);
    return inherited.empty() ? std::vector<DeviceChoice>(1) : inherited;
  }
  origin = fmt::format("{}\"{}\"", is_given ? "" : "KTUNE_DEVICE=", text);
  try {
    return parse_selection(text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is not a device selection: {}", origin, error.what()));
  }
}

/// An application that asks only for `local-rank` leaves the kind of device to its user.
void narrow_by_environment(std::vector<DeviceChoice>& choices, std::string& origin) {
  using Rule = DeviceChoice::Rule;
  const DeviceChoice& first = choices.front();
  const bool is_bare = choices.size() == 1 && first.rule == Rule::local_rank &&
                       first.backend.empty() && first.filters.empty();
  if (!is_bare || trim(environment("KTUNE_DEVICE")).empty()) return;
  choices = choices_for({}, origin);
  for (DeviceChoice& choice : choices) {
    if (choice.rule == Rule::fastest) choice.rule = Rule::local_rank;
  }
}

}  // namespace

DeviceInfo select_device(std::string_view selection, std::optional<Precision> precision,
                         const DeviceAccess& access) {
  std::string origin;
  std::vector<DeviceChoice> choices = choices_for(selection, origin);
  narrow_by_environment(choices, origin);
  DeviceSearch search(precision, access);
  if (std::optional<DeviceInfo> found = search.find(choices)) return std::move(*found);
  const std::string with =
      precision ? fmt::format(" with {} precision", to_string(*precision)) : "";
  if (origin.empty())
    throw DeviceError(fmt::format("there is no device{}{}", with, search.explain()));
  throw InputError(fmt::format("no device matches {}{}{}{}", origin, with, suggest_term(origin),
                               search.explain()));
}

void warn_of_passing_over(const DeviceInfo& device, std::string_view failure) {
  SelectionHistory& history = SelectionHistory::get();
  std::unique_lock lock(history.mutex);
  const bool is_new = history.warned.insert(device.id).second;
  lock.unlock();
  log(is_new ? Level::warning : Level::debug,
      fmt::format("passing over {} ({}): {}", device.id, device.name, failure));
}

}  // namespace ktune::detail
