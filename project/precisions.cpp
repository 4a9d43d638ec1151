#include "project/precisions.hpp"

#include <algorithm>
#include <set>

#include "core/work/kernel/precisions.hpp"
#include "project/destinations.hpp"

namespace ktune::detail {
namespace {

std::set<Precision> precisions_in(const std::vector<ProjectSource>& sources) {
  std::set<Precision> found;
  for (const ProjectSource& source : sources) {
    std::vector<DefinitionPtr> definitions = source.tables;
    if (source.whole) definitions.push_back(source.whole);
    for (const DefinitionPtr& definition : definitions) {
      if (definition->options.precisions.empty()) {
        if (may_need(*definition, Precision::double_)) found.insert(Precision::double_);
        continue;
      }
      const auto listed =
          std::ranges::find(definition->options.variants, precision_variant, &Choice::name);
      for (const Value& name : listed->values) found.insert(parse_precision(name.text()));
    }
  }
  return found;
}

}  // namespace

std::vector<Destination> resolve_for(Ranks& ranks, const std::vector<ProjectSource>& sources,
                                     Destinations wanted, std::optional<Precision> only) {
  Toolchain& toolchain = ranks.own().toolchain;
  if (names_nothing(wanted)) wanted.devices = {captured_device(toolchain, sources)};
  std::vector<Destination> destinations = resolve(ranks, wanted, only);
  if (only || wanted.all_devices) return destinations;
  const std::size_t chosen = destinations.size();
  for (const Precision precision : precisions_in(sources)) {
    if (std::all_of(
            destinations.begin(), destinations.begin() + static_cast<long>(chosen),
            [&](const Destination& each) { return !each.device || each.device->has(precision); }))
      continue;
    for (const std::string& selector : wanted.devices) {
      DeviceInfo next;
      try {
        next = select_in_worker(toolchain, selector, precision);
      } catch (const Error&) {
        continue;  // The variant is reported as skipped.
      }
      auto known = std::ranges::find_if(destinations, [&](const Destination& each) {
        return each.device && each.targets == next.targets && each.device->name == next.name;
      });
      if (known == destinations.end()) {
        destinations.emplace_back(next).only = {precision};
      } else if (!known->only.empty()) {
        known->only.push_back(precision);
      }
    }
  }
  return destinations;
}

}  // namespace ktune::detail
