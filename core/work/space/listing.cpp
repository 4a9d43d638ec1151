#include "core/work/space/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/log.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_listed = 1'000'000;
constexpr std::size_t sample_size = 100'000;
constexpr std::uint64_t most_listing_steps = 100'000'000;
constexpr std::uint64_t most_sampling_steps = 20'000'000;
/// Of the time. The rest is for a sample, which is spread more evenly than the start of a walk.
constexpr double share_for_walking = 0.8;
constexpr Seconds time_before_warning{5};

/// Puts the configurations in order, each once.
void sort_configs(ConfigList& configs) {
  std::vector<std::uint32_t> order(configs.count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
    return std::ranges::lexicographical_compare(configs[a], configs[b]);
  });
  ConfigList sorted{configs.parameters};
  sorted.positions.reserve(configs.positions.size());
  for (const std::uint32_t index : order) {
    if (sorted.count == 0 || !std::ranges::equal(configs[index], sorted[sorted.count - 1]))
      sorted.add(configs[index]);
  }
  configs = std::move(sorted);
}

/// One run of list_valid.
class Lister {
 public:
  Lister(const std::string& label, const std::vector<Choice>& parameters,
         const std::vector<Condition>& conditions, const ListingOptions& options)
      : label_(label),
        conditions_(conditions),
        options_(options),
        listing_{{parameters}},
        watch_(options.time * share_for_walking, [this] { report(); }),
        enumerator_(parameters, conditions, Enumerator::Order::quickest, watch_),
        random_(options.seed) {
    for (const Choice& parameter : parameters)
      combinations_ *= static_cast<double>(parameter.values.size());
  }

  Listing run() && {
    listing_.ending = is_surely_too_large() ? Listing::Ending::too_large : walk();
    listing_.valid = listing_.count;
    if (listing_.sampled()) {
      sample();
      estimate();
      explain();
    } else {
      sort_configs(listing_);
    }
    return std::move(listing_);
  }

 private:
  /// Adds a configuration, and tells whether there is room for another.
  Enumerator::Visit add_up_to(std::size_t most) {
    return [this, most](ConfigList::Position position) {
      listing_.add(position.first(listing_.parameters.size()));
      return listing_.count <= most;
    };
  }

  /// Whether a few draws show that a walk would be in vain.
  bool is_surely_too_large() {
    constexpr std::size_t few = 2000;
    constexpr double telling = 20;
    if (combinations_ <= most_listed) return false;
    for (std::size_t i = 0; i < few && !watch_.has_run_out(); ++i, ++draws_)
      enumerator_.draw([&](ConfigList::Position) { return ++hits_ > 0; }, random_);
    return hits_ >= telling && combinations_ * hits_ / draws_ > 2 * most_listed;
  }

  Listing::Ending walk() {
    is_walking_ = true;
    const bool is_whole = enumerator_.walk(add_up_to(most_listed), most_listing_steps);
    is_walking_ = false;
    if (is_whole) return Listing::Ending::whole;
    if (listing_.count > most_listed) return Listing::Ending::too_large;
    return watch_.has_run_out() ? Listing::Ending::out_of_time : Listing::Ending::out_of_steps;
  }

  void sample() {
    const auto walked = std::exchange<ConfigList>(listing_, {listing_.parameters});
    watch_.set_limit(options_.time);
    const Enumerator::Visit add_one = add_up_to(0);
    const auto fill = [&](const auto& attempt) {
      const std::uint64_t last = enumerator_.steps() + most_sampling_steps;
      while (listing_.count < sample_size && enumerator_.steps() < last && !watch_.has_run_out())
        attempt();
    };
    fill([&] {
      enumerator_.draw(add_one, random_);
      ++draws_;
    });
    hits_ += static_cast<double>(listing_.count);
    // Where almost nothing is valid, backtracking still finds some, though not evenly.
    fill([&] { enumerator_.walk(add_one, most_sampling_steps / 1000, &random_); });
    const std::size_t more = std::min(walked.count, sample_size - listing_.count);
    for (std::size_t i = 0; i < more; ++i) listing_.add(walked[i * walked.count / more]);
    for (const Values& config : options_.wanted) {
      const auto position = listing_.position_of(config);
      if (position && std::ranges::all_of(conditions_, [&](const Condition& condition) {
            return condition.holds(*position);
          }))
        listing_.add(*position);
    }
    sort_configs(listing_);
  }

  void estimate() {
    constexpr double enough_hits = 100;  // For an error of about a tenth.
    constexpr double largest_count = 1e18;
    listing_.valid = std::max(listing_.valid, listing_.count);
    listing_.accuracy = Accuracy::lower_bound;
    if (hits_ < enough_hits) return;
    const double count = combinations_ * (hits_ / draws_);
    if (count >= largest_count) {
      listing_.valid = static_cast<std::size_t>(largest_count);
      return;
    }
    const double third_digit = std::pow(10.0, std::floor(std::log10(count)) - 2);
    listing_.valid = std::max(
        listing_.valid, static_cast<std::size_t>(std::round(count / third_digit) * third_digit));
    listing_.accuracy = Accuracy::estimate;
  }

  void explain() {
    const std::string count = count_to_string(listing_.valid, listing_.accuracy);
    if (listing_.ending == Listing::Ending::too_large) {
      listing_.note = fmt::format(
          "the space is too large to list, with {} configurations, so {} were drawn at random",
          count, listing_.count);
      return;
    }
    const bool is_late = listing_.ending == Listing::Ending::out_of_time;
    listing_.note = fmt::format(
        "ktune gave up listing the space after {}, with {} of its valid configurations ({}); {}",
        is_late ? fmt::format("{:g} s", options_.time.count())
                : fmt::format("{} steps", most_listing_steps),
        listing_.count, listing_.accuracy == Accuracy::estimate ? count : "there may be more",
        is_late ? "allow more time, or make `where` quicker to evaluate"
                : "split `where` into constraints that name fewer parameters each");
    if (options_.warns) log(Level::warning, fmt::format("{}: {}", label_, listing_.note));
  }

  void report() {
    const Seconds elapsed = watch_.elapsed();
    const double share =
        std::clamp(elapsed / options_.time, is_walking_ ? enumerator_.share_walked() : 0.0, 1.0);
    percent_ = std::max(percent_, static_cast<std::size_t>(100 * share));
    if (options_.progress) {
      options_.progress({percent_, 100,
                         fmt::format("listing the space of {}, {} found", label_, listing_.count)});
    } else if (options_.warns && elapsed > time_before_warning &&
               !std::exchange(has_warned_, true)) {
      log(Level::warning,
          fmt::format("{}: still listing the space, with {} configurations found in {:.0f} s; it "
                      "takes at most {:g} s",
                      label_, listing_.count, elapsed.count(), options_.time.count()));
    }
  }

  const std::string& label_;
  const std::vector<Condition>& conditions_;
  const ListingOptions& options_;
  Listing listing_;
  Watch watch_;
  Enumerator enumerator_;
  std::mt19937_64 random_;
  double combinations_ = 1;
  double draws_ = 0;
  double hits_ = 0;  ///< Draws that were valid.
  std::size_t percent_ = 0;
  bool is_walking_ = false;
  bool has_warned_ = false;
};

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

Listing list_valid(const std::string& label, const std::vector<Choice>& parameters,
                   const std::vector<Condition>& conditions, const ListingOptions& options) {
  return Lister(label, parameters, conditions, options).run();
}

}  // namespace ktune::detail

namespace ktune {

std::string_view to_string(Accuracy accuracy) {
  constexpr std::string_view names[] = {"exact", "estimate", "lower_bound"};
  return names[static_cast<std::size_t>(accuracy)];
}

std::string count_to_string(std::size_t count, Accuracy accuracy) {
  constexpr std::string_view words[] = {"", "about ", "at least "};
  return fmt::format("{}{}", words[static_cast<std::size_t>(accuracy)], count);
}

}  // namespace ktune
