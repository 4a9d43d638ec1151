#include "tuner/strategy/features.hpp"

#include <algorithm>
#include <cmath>

namespace ktune::detail {
namespace {

std::vector<std::uint32_t> values_in_use(const Points& points, std::size_t parameter) {
  std::vector<bool> used(points.parameters[parameter].values.size());
  for (std::size_t point = 0; point < points.count; ++point) used[points[point][parameter]] = true;
  std::vector<std::uint32_t> indices;
  for (std::uint32_t index = 0; index < used.size(); ++index) {
    if (used[index]) indices.push_back(index);
  }
  return indices;
}

bool is_ordered(const Value& value) {
  return !std::holds_alternative<std::string>(value.variant()) && !std::isnan(value.real());
}

bool is_power_of_two(double number) {
  int exponent = 0;
  return std::frexp(number, &exponent) == 0.5;
}

}  // namespace

Features::Features(const Points& points) : points_(points) {
  for (std::size_t parameter = 0; parameter < points.parameters.size(); ++parameter)
    add_those_of(parameter);
}

void Features::add_those_of(std::size_t parameter) {
  const std::vector<Value>& values = points_.parameters[parameter].values;
  std::vector<std::uint32_t> used = values_in_use(points_, parameter);
  if (used.size() < 2) return;
  const auto add = [&](double weight, auto number_at_rank) {
    std::vector<float> by_value(values.size());
    for (std::size_t rank = 0; rank < used.size(); ++rank)
      by_value[used[rank]] = static_cast<float>(number_at_rank(rank));
    features_.push_back({parameter, std::move(by_value), weight});
  };
  const auto number = [&](std::uint32_t index) { return values[index].real(); };

  add(0.1, [](std::size_t rank) { return rank; });
  if (used.size() == 2 ||
      !std::ranges::all_of(used, [&](std::uint32_t index) { return is_ordered(values[index]); }))
    return;
  std::ranges::stable_sort(used, {}, number);
  add(0.3, [&](std::size_t rank) {
    return static_cast<double>(rank) / static_cast<double>(used.size() - 1);
  });
  const std::size_t powers = std::ranges::count_if(used, is_power_of_two, number);
  if (powers != 0 && powers != used.size())
    add(0.1, [&](std::size_t rank) { return is_power_of_two(number(used[rank])); });
}

}  // namespace ktune::detail
