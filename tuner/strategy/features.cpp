#include "tuner/strategy/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ktune/detail/single.hpp>

namespace ktune::detail {
namespace {

// The usual weights. Configurations that are 1 apart in all are correlated by about 0.4.
constexpr double identity_weight = 0.1;
constexpr double order_weight = 0.3;

std::vector<std::uint32_t> values_in_use(const ConfigList& configs, std::size_t parameter) {
  std::vector<bool> used(configs.parameters[parameter].values.size());
  for (std::size_t at = parameter; at < configs.positions.size(); at += configs.parameters.size())
    used[configs.positions[at]] = true;
  std::vector<std::uint32_t> indices;
  for (std::uint32_t index = 0; index < used.size(); ++index) {
    if (used[index]) indices.push_back(index);
  }
  return indices;
}

bool is_ordered(const Value& value) {
  if (single_in(value)) return true;
  return !std::holds_alternative<std::string>(value.variant()) && std::isfinite(value.real());
}

bool is_uneven(const Value& value) {
  const auto* whole = std::get_if<std::int64_t>(&value.variant());
  return whole != nullptr && *whole > 0 && !std::has_single_bit(static_cast<std::uint64_t>(*whole));
}

}  // namespace

Features::Features(const ConfigList& configs) : configs_(configs) {
  Terms logarithms;
  for (std::size_t parameter = 0; parameter < configs.parameters.size(); ++parameter)
    add_parameter(parameter, logarithms);
  // What is learnt about powers of two in one parameter then carries over to the others.
  if (uneven_.size() > 1) add_scaled(uneven_, order_weight);

  // Products are the threads of a block, the cells of a tile and the like. Of many parameters,
  // only those that are listed close together are paired.
  constexpr std::size_t most_products = 90;
  const std::size_t count = logarithms.size();
  for (std::size_t first = 0; first < count; ++first) {
    for (std::size_t gap = 1; first + gap < count && gap * count <= most_products; ++gap) {
      add_scaled({logarithms[first], logarithms[first + gap]},
                 order_weight / static_cast<double>(count));
    }
  }
}

void Features::add_parameter(std::size_t parameter, Terms& logarithms) {
  const std::vector<Value>& values = configs_.parameters[parameter].values;
  std::vector<std::uint32_t> used = values_in_use(configs_, parameter);
  if (used.size() < 2) return;
  const auto value = [&](std::uint32_t index) -> const Value& { return values[index]; };
  const auto number = [&](std::uint32_t index) { return values[index].real(); };
  const auto term = [&](auto at_rank) {
    Term made{parameter, std::vector<float>(values.size())};
    for (std::size_t rank = 0; rank < used.size(); ++rank)
      made.by_value[used[rank]] = static_cast<float>(at_rank(rank));
    return made;
  };

  const bool has_order = std::ranges::all_of(used, is_ordered, value);
  if (has_order) std::ranges::stable_sort(used, {}, number);
  const Term ranks = term([](std::size_t rank) { return rank; });
  features_.push_back({{ranks}, identity_weight, used.size() > 2});
  if (!has_order || used.size() == 2) return;

  add_scaled({ranks}, order_weight);
  if (std::ranges::any_of(used, is_uneven, value) && !std::ranges::all_of(used, is_uneven, value)) {
    uneven_.push_back(term([&](std::size_t rank) { return is_uneven(values[used[rank]]); }));
    features_.push_back({{uneven_.back()}, identity_weight});
  }
  if (const double least = number(used.front()); least > 0) {
    logarithms.push_back(
        term([&](std::size_t rank) { return std::log(number(used[rank])) - std::log(least); }));
  }
}

void Features::add_scaled(Terms terms, double weight) {
  float most = 0;
  for (const Term& term : terms) most += std::ranges::max(term.by_value);
  if (most == 0) return;
  for (Term& term : terms) {
    for (float& number : term.by_value) number /= most;
  }
  features_.push_back({std::move(terms), weight});
}

}  // namespace ktune::detail
