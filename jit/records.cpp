#include "jit/records.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/values.hpp"

namespace ktune::detail {
namespace {

Knowledge what_is_certain(const std::vector<Record>& records,
                          const std::function<bool(const Record&)>& is_current) {
  Knowledge knowledge;
  for (const Record& record : records) {
    // Where every candidate failed, a reference that has been edited since was the likelier fault.
    if (!is_current(record) && !record.has_winner) continue;
    for (const WrongConfig& wrong : record.wrong) {
      const auto clears = [&](const Record& other) {
        return other.checks != record.checks && contains(other.cleared, wrong) && is_current(other);
      };
      if (!wrong.is_certain || std::ranges::any_of(records, clears)) continue;
      add_once(knowledge.wrong, wrong);
      if (!is_current(record)) add_once(knowledge.inherited, wrong);
    }
  }
  return knowledge;
}

}  // namespace

std::optional<std::uint64_t> Clauses::add(const std::vector<std::string>& scope) {
  std::uint64_t set = 0;
  for (const std::string& text : scope) {
    const std::optional<Clause> clause = Clause::parse(text, quantities);
    if (!clause || (all.size() == 64 && !contains(all, *clause))) return std::nullopt;
    add_once(all, *clause);
    set |= std::uint64_t{1} << (std::ranges::find(all, *clause) - all.begin());
  }
  return set;
}

const WrongConfig* Knowledge::objection_to(const ScopedConfig& choice,
                                           const std::vector<Quantity>& quantities) const {
  const auto found = std::ranges::find_if(wrong, [&](const WrongConfig& each) {
    return has_all_of(choice.config, each.config) && !excludes(choice.scope, quantities, each.at);
  });
  return found == wrong.end() ? nullptr : &*found;
}

Knowledge sift(std::vector<Record> stored, const Definition& definition,
               const Values& default_config) {
  // A parameter that was held while the others were tuned is among the record's variant.
  Values variant = definition.variant;
  variant.insert(default_config.begin(), default_config.end());
  std::erase_if(stored, [&](const Record& record) {
    return record.kernel != definition.name || !has_all_of(variant, record.variant);
  });
  if (stored.empty()) return {};

  const Checks checks = checks_of(definition);
  const Values own = own_parameters(default_config);
  const auto is_current = [&](const Record& record) {
    return !record.checks.empty() && same_checks(record.checks, checks);
  };
  Knowledge knowledge = what_is_certain(stored, is_current);
  const auto is_wrong = [certain = knowledge.wrong](const Values& config) {
    return std::ranges::any_of(
        certain, [&](const WrongConfig& wrong) { return has_all_of(config, wrong.config); });
  };
  for (Record& record : stored) {
    if (!record.checks.empty() && !is_current(record)) continue;
    // To agree with a default, or to differ from it, means nothing once that has proved wrong.
    if (std::ranges::any_of(record.compared_with, is_wrong)) continue;
    const bool has_same_default =
        record.compared_with.empty() ||
        std::ranges::find(record.compared_with, own, own_parameters) != record.compared_with.end();
    for (const WrongConfig& wrong : record.wrong) {
      if (!wrong.is_certain && has_same_default && !has_all_of(default_config, wrong.config))
        add_once(knowledge.wrong, wrong);
    }
    if (has_same_default || own_parameters(record.config) == own)
      knowledge.records.push_back(std::move(record));
  }
  return knowledge;
}

}  // namespace ktune::detail
