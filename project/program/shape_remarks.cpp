#include "project/program/shape_remarks.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "project/program/terms.hpp"

namespace ktune::detail {
namespace {

bool follows(const Term& term, const ShapeChange& change) {
  return with_values(term, change.advised) != with_values(term, change.usual);
}

bool has_range(const std::string& formula) {
  return std::ranges::any_of(range_names,
                             [&](std::string_view name) { return has_word(formula, name); });
}

/// Host code may have other things by the names of the sizes.
std::string meaning_of(const std::string& formula, const ProgramFacts& facts) {
  std::vector<std::string> names;
  for (const auto& [name, value] : facts.sizes) {
    if (has_word(formula, name)) names.push_back(name);
  }
  return names.empty() ? ""
                       : fmt::format(", with {} as the kernel gets {}", join(names, " and "),
                                     names.size() == 1 ? "it" : "them");
}

}  // namespace

std::string grid_remark(const ShapeChange& change) {
  const std::string present = to_string(change.present.grid);
  if (std::ranges::none_of(change.facts.grid,
                           [&](const Term& each) { return follows(each, change); }))
    return fmt::format("see that its grid stays as it is, which is {} in the captured launch",
                       present);
  std::vector<std::string> formulas;
  formulas.reserve(change.shape.grid.dimensions);
  for (const Term& axis : std::span(change.facts.grid).first(change.shape.grid.dimensions))
    formulas.push_back(as_cpp(with_values(axis, change.advised)));
  const std::string all = join(formulas, " by ");
  const std::string numbers = fmt::format("{} in place of {} in the captured launch",
                                          to_string(change.shape.grid), present);
  return has_range(all)
             ? fmt::format(
                   "see that its grid becomes {}, and covers the same work in others, rounding up",
                   numbers)
             : fmt::format("see that its grid becomes {}{}. That is {}", all,
                           meaning_of(all, change.facts), numbers);
}

std::string shared_remark(const ShapeChange& change) {
  const ProgramFacts& facts = change.facts;
  if (!facts.guesses_shared && !follows(facts.shared, change)) return {};
  const std::string formula = as_cpp(with_values(facts.shared, change.advised));
  return fmt::format("see that it gets {} bytes of dynamic shared memory{}{}", formula,
                     facts.guesses_shared
                         ? fmt::format(" where it now gets {}", change.present.shared_bytes)
                         : meaning_of(formula, facts),
                     change.shape.shared_bytes > change.present.shared_bytes
                         ? ", and that no attribute of the kernel allows less"
                         : "");
}

std::vector<std::string> argument_remarks(const ShapeChange& change) {
  std::vector<std::string> remarks;
  for (const auto& [name, term] : change.facts.arguments) {
    const std::string formula = as_cpp(with_values(term, change.advised));
    if (follows(term, change))
      remarks.push_back(
          fmt::format("pass {} for {}{}", formula, name, meaning_of(formula, change.facts)));
  }
  return remarks;
}

}  // namespace ktune::detail
