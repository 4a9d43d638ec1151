#include "tuner/probe/points.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/trial/storage.hpp"

namespace ktune::detail {

ProbePoints::ProbePoints(const Job& job, const ShapedConfig& shaped, const Signature& signature,
                         const std::vector<Quantity>& quantities,
                         std::function<bool(const Point&)> admits, bool may_steer,
                         const Grid& usual_grid)
    : job_(job), admits_(std::move(admits)), tuned_(point_of(job, shaped, quantities)) {
  constexpr Number most_items = 20000;
  const JobRun run = job.run_of(shaped);
  for (const JobLaunch& launch : run.launches) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto blocks = static_cast<Number>(std::max<std::uint64_t>(launch.shape.grid[axis], 1));
      const Number items =
          is_plain(job.kernels[launch.binary.kernel].definition->language)
              ? 64
              : std::min(std::ceil(static_cast<Number>(launch.range[axis]) / blocks), most_items);
      items_in_block_[axis] =
          std::max({items_in_block_[axis], items, static_cast<Number>(launch.shape.block[axis])});
    }
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto blocks = static_cast<Number>(std::max<std::uint64_t>(usual_grid[axis], 1));
    usual_items_[axis] = std::min(std::ceil(tuned_[axis] / blocks), most_items);
  }
  const std::vector<FlatParameter> parameters = flat_parameters(signature);
  for (std::size_t i = 3; i < quantities.size(); ++i) {
    if (!std::isfinite(tuned_[i])) continue;
    const std::uint32_t index = quantities[i].index;
    variables_.push_back(scalar_variable(job, quantities[i], i, tuned_,
                                         job.arguments[index].uses | parameters[index].uses));
  }
  if (!is_plain(job.definition->language)) add_axes(signature, shaped.shape.grid, usual_grid);
  for (ProbeVariable& variable : variables_) {
    // Of real numbers that cannot be probed, only 0 and 1 are apt to be special.
    const bool matters = !variable.is_real || variable.tuned == 0 || variable.tuned == 1;
    if (!may_steer && variable.has(Parameter::steers)) {
      variable.is_pinned = matters;
      if (!matters) variable.least = variable.most = variable.tuned;
    }
    if (!variable.is_pinned && !variable.is_real) find_step(variable);
  }
}

void ProbePoints::add_axes(const Signature& signature, const Grid& grid, const Grid& usual_grid) {
  const std::uint32_t dimensions = job_.problem.range.value_or(Range()).dimensions;
  for (std::uint32_t axis = 0; axis < dimensions; ++axis) {
    const auto is_bound = [&](const ProbeVariable& each) {
      return std::cmp_equal(each.axis, axis) ||
             (each.axis >= 0 && (each.uses & bound_of(axis)) != 0 &&
              std::abs(each.tuned - tuned_[axis]) <= tuned_[axis] / 8);
    };
    const bool is_given = axis < job_.definition->rules.grid.size() && tuned_[axis] == 1;
    if (std::ranges::any_of(variables_, is_bound) || is_given ||
        (signature.is_analysed && !signature.reads_index[axis]))
      continue;
    // Below a bound that no argument gives, what a launch does depends on how its range is rounded.
    const bool has_fixed_bound = signature.has_guard[axis] && !signature.unguarded[axis] &&
                                 !job_.definition->options.exact && grid[axis] != usual_grid[axis];
    variables_.push_back({.quantity = axis,
                          .tuned = tuned_[axis],
                          .uses = Parameter::steers,
                          .is_size = true,
                          .is_pinned = has_fixed_bound,
                          .axis = static_cast<int>(axis),
                          .least = 1,
                          .most = INT32_MAX});
  }
}

void ProbePoints::find_step(ProbeVariable& variable) const {
  constexpr std::uint64_t longest = 1 << 16;
  if (variable.tuned < 1) return;
  const auto tuned = static_cast<std::uint64_t>(variable.tuned);
  for (std::uint64_t step = variable.step; step <= std::min(tuned, longest);
       step += variable.step) {
    if (tuned % step != 0) continue;
    Point point = tuned_;
    point[variable.quantity] = static_cast<Number>(step < tuned ? tuned - step : tuned + step);
    set_range(point);
    if (!admits_(point)) continue;
    variable.step = step;
    return;
  }
}

Number ProbePoints::allowed_near(const ProbeVariable& variable, const Freedom& freedom,
                                 Number wanted) const {
  const Number least = std::max(variable.least, freedom.least);
  const Number most = std::min(variable.most, freedom.most);
  if (least >= most || wanted == variable.tuned) return variable.tuned;
  if (variable.is_real) return wanted >= least && wanted <= most ? wanted : variable.tuned;
  const auto step = static_cast<Number>(std::lcm(variable.step, freedom.multiple_of));
  Number value = wanted;
  if (wanted >= 1 && wanted < 0x1p62L) {
    // It keeps its factors of two, over and above those that it must have.
    const auto whole = static_cast<std::uint64_t>(wanted);
    const int twos = std::countr_zero(whole);
    const auto odd =
        static_cast<std::uint64_t>(std::ceil(static_cast<Number>(whole >> twos) / step)) | 1;
    value = freedom.power_of_two ? std::max(step, static_cast<Number>(std::bit_ceil(whole)))
                                 : static_cast<Number>(odd << twos) * step;
  } else {
    value = freedom.power_of_two ? step : wanted * step;
  }
  if (value < least) value = std::ceil(least / step) * step + std::max<Number>(value, 0);
  if (value > most) value = (std::floor(most / step) - std::fmod(wanted, 3)) * step;
  return value >= least && value <= most ? value : variable.tuned;
}

std::vector<Number> ProbePoints::awkward(Number scale, Number blocks, bool keeps_equals) const {
  constexpr Number primes[] = {67, 37, 43, 19, 29, 23};
  std::vector<Number> values;
  std::size_t others = 0;
  for (const ProbeVariable& variable : variables_) {
    const auto twin = std::ranges::find_if(variables_, [&](const ProbeVariable& each) {
      return each.is_size && each.tuned == variable.tuned;
    });
    if (!variable.is_size) {
      values.push_back(variable.tuned);
    } else if (keeps_equals && &*twin != &variable) {
      values.push_back(values[twin - variables_.begin()]);
    } else if (variable.axis < 0) {
      values.push_back(scale *
                       (2 * std::floor(primes[others++ % std::size(primes)] / scale / 2) + 1));
    } else {
      const Number items = items_in_block_[variable.axis] *
                           (variable.axis == 0 ? blocks : std::min<Number>(blocks, 2));
      values.push_back(scale * (2 * std::ceil(items / scale / 2) + 3 + 2 * variable.axis));
    }
    // Sizes that are alike by chance would hide one's being taken for the other.
    while (variable.is_size && !keeps_equals && std::ranges::count(values, values.back()) > 1)
      values.back() += 4 * scale;
  }
  return values;
}

Number ProbePoints::almost_full(const ProbeVariable& variable, const Freedom& freedom) const {
  const std::uint64_t step = std::lcm(variable.step, freedom.multiple_of);
  const Number items = std::max(items_in_block_[variable.axis], usual_items_[variable.axis]);
  // An odd number is rounded up to the step, and no further.
  return std::max<Number>(1, 2 * items - static_cast<Number>(step | 1));
}

std::vector<Number> ProbePoints::other_values(const ProbeVariable& variable) const {
  const Number tuned = variable.tuned;
  if (variable.is_real) {
    if (variable.has(Parameter::steers)) return {tuned == 0 ? 0.5L : tuned * 0.75L};
    if (tuned == 0 || tuned == 1) return {0.75L, -0.5L, 1 - tuned};
    return {-tuned, 1, 0};
  }
  if (variable.is_size) {
    if (variable.axis >= 0) return {1, 3, 2 * tuned + 3};
    return {1, 2, 2 * tuned + 3, 0, -3};
  }
  if (variable.has(Parameter::steers))
    return {tuned + 1, tuned - 1, 1, 2, 3, 2 * tuned + 3, 0, -1, -3};
  return {tuned + 1, 0, 1, 2, 3, -1, 2 * std::abs(tuned) + 70001};
}

void ProbePoints::widen_strides(std::vector<Number>& values, const Region& region) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ProbeVariable& stride = variables_[i];
    if (!stride.has(Parameter::strides_writes) || stride.axis >= 0 || stride.tuned < 1) continue;
    Number needed = 1;
    Number spare = 2;
    // It may count bytes or channels, and so have several for each item of a row.
    const auto make_room = [&](Number tuned, Number probed) {
      const Number each = std::floor(stride.tuned / tuned);
      if (each >= 1) needed = std::max(needed, probed * (each <= largest_setting ? each : 1));
      if (each <= largest_setting) spare = std::max(spare, 2 * each);
    };
    for (std::size_t a = 0; a < values.size(); ++a) {
      if (a == i || !variables_[a].is_size) continue;
      make_room(variables_[a].tuned, values[a]);
      for (std::size_t b = 0; b < a; ++b) {
        if (b != i && variables_[b].is_size)
          make_room(variables_[a].tuned * variables_[b].tuned, values[a] * values[b]);
      }
    }
    // A spare column at times, so that it is not always the width.
    const bool is_tight = std::fmod(needed / (spare / 2), 4) != 3;
    if (values[i] >= 0 && values[i] < needed)
      values[i] = allowed_near(stride, region[i], needed + (is_tight ? 0 : spare));
  }
}

void ProbePoints::set_range(Point& point) const {
  for (int axis = 0; axis < 3; ++axis) {
    const Number range = tuned_[axis];
    std::optional<Number> near;
    Number product = 1;
    Number largest = 0;
    for (const ProbeVariable& bound : variables_) {
      if (bound.quantity < 3 || (bound.uses & bound_of(axis)) == 0 || bound.axis < 0) continue;
      const Number value = point[bound.quantity];
      if (bound.is_size && std::abs(range - bound.tuned) <= std::min(largest_setting, range / 2))
        near = std::max(near.value_or(0), value + range - bound.tuned);
      product *= value / bound.tuned;
      if (value != bound.tuned) largest = std::max(largest, value / bound.tuned);
    }
    // A range that is too large is harmless to a kernel with a guard.
    const Number scaled = std::ceil(range * std::max(product, largest) * (1 - 0x1p-50L));
    if (near || largest != 0) point[axis] = std::max<Number>(1, near.value_or(scaled));
  }
}

Point ProbePoints::point_for(std::vector<Number> values, const Region& region) const {
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = allowed_near(variables_[i], region[i], values[i]);
  widen_strides(values, region);
  Point point = tuned_;
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = values[region[i].equal_to.value_or(i)];
    if (const auto size = region[i].below)
      values[i] = std::max(variables_[i].least, std::min(values[i], values[*size] - 1));
    point[variables_[i].quantity] = values[i];
  }
  set_range(point);
  return point;
}

bool ProbePoints::fits(const Point& point, bool in_window) const {
  std::vector<std::pair<Number, Number>> sizes;  // As tuned, and as probed.
  for (const ProbeVariable& variable : variables_) {
    if (variable.has(Parameter::steers) && !variable.is_real) {
      sizes.emplace_back(std::max<Number>(variable.tuned, 1),
                         std::max<Number>(point[variable.quantity], 1));
    }
  }
  std::ranges::sort(sizes, std::greater());
  // A buffer's length is taken to be a product of the largest sizes that go into it.
  return std::ranges::all_of(job_.arguments, [&](const JobArgument& argument) {
    if (argument.storage < 0 || (in_window && !argument.is_output())) return true;
    const auto length =
        static_cast<Number>(job_.storages[argument.storage].size() - argument.offset);
    Number left = length / std::max(argument.type.size, 1U);
    Number bytes = length;
    for (const auto& [tuned, probed] : sizes) {
      const bool goes_in = tuned <= left * 1.01L;
      if (goes_in) left /= tuned;
      if (goes_in || (probed > tuned && tuned <= largest_setting)) bytes *= probed / tuned;
    }
    const auto window = static_cast<Number>(Storage::window_bytes);
    return bytes <= (in_window ? window : std::max(window, length)) * (1 + 0x1p-50L);
  });
}

std::vector<Point> ProbePoints::within(const Region& region) const {
  std::vector<Point> points;
  const auto add = [&](std::vector<Number> values) {
    Point point = point_for(std::move(values), region);
    if (!fits(point, false) || !admits_(point)) return false;
    points.push_back(std::move(point));
    return true;
  };
  const auto all_sizes = [&](const std::function<Number(std::size_t)>& size) {
    std::vector<Number> values;
    values.reserve(variables_.size());
    for (const ProbeVariable& variable : variables_)
      values.push_back(variable.is_size ? size(values.size()) : variable.tuned);
    return values;
  };
  std::vector<Number> base = awkward(1, 1, false);
  const std::vector<Number> tiny = all_sizes([](std::size_t i) { return 5 + 2 * (i % 2); });
  if (!add(base)) base = awkward(1, 1, true);
  if (!add(awkward(1, 1, true)) && points.empty())
    base = all_sizes([&](std::size_t i) { return variables_[i].tuned; });
  for (const Number scale : {2, 4, 8, 32}) add(awkward(scale, 1, false));
  if (is_small(point_for(awkward(1, 11, false), region))) add(awkward(1, 11, false));
  if (!job_.definition->rules.grid.empty()) {
    add(all_sizes([&](std::size_t i) {
      return variables_[i].axis < 0 ? base[i] : almost_full(variables_[i], region[i]);
    }));
  }
  add(tiny);
  add(all_sizes([](std::size_t) { return 1; }));
  add(all_sizes([](std::size_t) { return 2; }));
  add(all_sizes([](std::size_t) { return 64; }));

  std::vector<std::vector<Number>> choices;
  choices.reserve(variables_.size());
  for (const ProbeVariable& variable : variables_) choices.push_back(other_values(variable));
  for (std::size_t round = 0; round < 9; ++round) {
    // All settings at once, for a fault that takes two of them.
    std::vector<Number> together = base;
    for (std::size_t i = 0; round < 2 && i < variables_.size(); ++i) {
      if (!variables_[i].is_size && round < choices[i].size()) together[i] = choices[i][round];
    }
    if (together != base) add(std::move(together));
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (round >= choices[i].size() || region[i].is_fixed() || region[i].equal_to ||
          (choices[i][round] < 0 && variables_[i].least >= 0 &&
           variables_[i].has(Parameter::steers)))
        continue;
      // Beside smaller sizes there is room for a larger one.
      for (std::vector<Number> values : {base, tiny}) {
        values[i] = choices[i][round];
        const bool grows = variables_[i].is_size && values[i] > variables_[i].tuned;
        if ((!grows || is_small(point_for(values, region))) && add(std::move(values))) break;
      }
    }
  }
  for (std::size_t i = 0; i < variables_.size(); ++i) {
    if (std::optional<Point> point = far_larger(tiny, region, i)) points.push_back(*point);
    for (const Number seen : region[i].is_fixed() ? std::vector<Number>() : variables_[i].seen) {
      for (std::vector<Number> values : {base, tiny}) {
        values[i] = seen;
        if (is_small(point_for(values, region)) && add(std::move(values))) break;
      }
    }
  }
  return points;
}

std::optional<Point> ProbePoints::far_larger(std::vector<Number> values, const Region& region,
                                             std::size_t i) const {
  const ProbeVariable& variable = variables_[i];
  if (variable.is_real || variable.axis >= 0 || !variable.has(Parameter::steers) ||
      region[i].equal_to)
    return std::nullopt;
  for (const Number large :
       variable.is_size ? std::vector<Number>{4099, 1031, 263} : std::vector<Number>{35}) {
    if (large <= 2 * variable.tuned + 3) break;
    // An offset within a size takes no room of its own.
    values[region[i].below.value_or(i)] = region[i].below ? large + 8 : large;
    const Point room = point_for(values, region);
    values[i] = large;
    Point point = point_for(values, region);
    if (is_small(room) && admits_(point)) return point;
  }
  return std::nullopt;
}

bool ProbePoints::changes_mode(const Point& point) const {
  return std::ranges::any_of(variables_, [&](const ProbeVariable& variable) {
    const bool is_mode = variable.is_real ? variable.tuned == 0 || variable.tuned == 1
                                          : !variable.has(Parameter::steers);
    return is_mode && point[variable.quantity] != variable.tuned;
  });
}

std::optional<Point> ProbePoints::nearby(const Region& region, std::size_t variable) const {
  const ProbeVariable& own = variables_[variable];
  const auto step = static_cast<Number>(std::lcm(own.step, region[variable].multiple_of));
  const bool halves = region[variable].power_of_two;
  for (const Number value :
       {halves ? own.tuned / 2 : own.tuned - step, halves ? own.tuned * 2 : own.tuned + step}) {
    Point point = tuned_;
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (region[i].equal_to.value_or(i) == variable) point[variables_[i].quantity] = value;
    }
    set_range(point);
    if (value >= std::max(own.least, region[variable].least) &&
        value <= std::min(own.most, region[variable].most) && fits(point, false) && admits_(point))
      return point;
  }
  return std::nullopt;
}

}  // namespace ktune::detail
