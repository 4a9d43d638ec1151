#include "core/space/listing.hpp"

#include <algorithm>
#include <numeric>

namespace ktune::detail {
namespace {

constexpr std::size_t most_listed = 1'000'000;
constexpr std::size_t sample_size = 100'000;
constexpr std::uint64_t most_listing_steps = 100'000'000;
constexpr std::uint64_t most_sampling_steps = 20'000'000;

/// Puts the points in order, each once.
void sort_points(Points& points) {
  std::vector<std::uint32_t> order(points.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
    return std::ranges::lexicographical_compare(points[a], points[b]);
  });
  Points sorted{points.parameters};
  sorted.positions.reserve(points.positions.size());
  for (const std::uint32_t point : order) {
    if (sorted.count == 0 || !std::ranges::equal(points[point], sorted[sorted.count - 1]))
      sorted.add(points[point]);
  }
  points = std::move(sorted);
}

/// Whether a few draws show that a listing would be in vain.
bool is_surely_too_large(Enumerator& enumerator, double combinations, std::mt19937_64& random) {
  constexpr std::size_t draws = 2000;
  constexpr std::size_t telling = 20;
  if (combinations <= most_listed) return false;
  std::size_t valid = 0;
  for (std::size_t i = 0; i < draws; ++i)
    enumerator.draw([&](Points::Position) { return ++valid > 0; }, random);
  return valid >= telling && combinations * static_cast<double>(valid) / draws > 2 * most_listed;
}

}  // namespace

std::optional<std::size_t> Listing::find(const Values& config) const {
  const auto position = position_of(config);
  if (!position) return std::nullopt;
  std::size_t low = 0;
  for (std::size_t high = count; low < high;) {
    const std::size_t middle = std::midpoint(low, high);
    if (std::ranges::lexicographical_compare((*this)[middle], *position)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (low == count || !std::ranges::equal((*this)[low], *position)) return std::nullopt;
  return low;
}

Listing list_valid(const std::vector<Choice>& parameters, const std::vector<Condition>& conditions,
                   std::uint64_t seed, const std::vector<Values>& wanted) {
  Listing listing{{parameters}};
  double combinations = 1;
  for (const Choice& parameter : parameters)
    combinations *= static_cast<double>(parameter.values.size());
  Enumerator enumerator(parameters, conditions, Enumerator::Order::quickest);
  std::mt19937_64 random(seed);
  const auto add_up_to = [&](std::size_t most) -> Enumerator::Visit {
    return [&, most](Points::Position position) {
      listing.add(position.first(parameters.size()));
      return listing.count <= most;
    };
  };
  listing.sampled = is_surely_too_large(enumerator, combinations, random) ||
                    !enumerator.walk(add_up_to(most_listed), most_listing_steps);
  if (listing.sampled) {
    static_cast<Points&>(listing) = {parameters};
    const Enumerator::Visit add_one = add_up_to(0);
    const auto fill = [&](const auto& attempt) {
      const std::uint64_t last = enumerator.steps() + most_sampling_steps;
      while (listing.count < sample_size && enumerator.steps() < last) attempt();
    };
    fill([&] { enumerator.draw(add_one, random); });
    // Where almost nothing is valid, backtracking still finds some, though not evenly.
    fill([&] { enumerator.walk(add_one, most_sampling_steps / 1000, &random); });
    for (const Values& config : wanted) {
      const auto position = listing.position_of(config);
      if (position && std::ranges::all_of(conditions, [&](const Condition& condition) {
            return condition.holds(*position);
          }))
        listing.add(*position);
    }
  }
  sort_points(listing);
  return listing;
}

}  // namespace ktune::detail
