#include "tuner/step/step_numbers.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_numbers = 32;

/// A kernel, and one of its flat parameters.
using Scalars = std::set<std::pair<std::uint32_t, std::size_t>>;

std::string other_value(std::string bytes, Scalar scalar, bool may_grow) {
  const long double value = read_number(bytes.data(), scalar);
  const long double doubled =
      is_floating(scalar) ? (value == 0 ? 0.5L : value * 0.75L) : std::max(2 * value, value + 1);
  write_number(bytes.data(), scalar,
               may_grow && doubled <= limits_of(scalar).second ? doubled : std::floor(value / 2));
  return bytes;
}

/// The uses of whatever made `other` differ from `usual`. It adds the scalars that differ to
/// `moved`.
std::uint16_t uses_between(const CallLaunches& usual, const CallLaunches& other, Scalars& moved) {
  unsigned uses = usual.size() != other.size() ? Parameter::steers : 0;
  unsigned bounds = 0;
  for (std::size_t n = 0; n < std::min(usual.size(), other.size()); ++n) {
    const CallLaunch& a = usual[n];
    const CallLaunch& b = other[n];
    if (a.kernel != b.kernel) return static_cast<std::uint16_t>(uses | Parameter::steers);
    for (unsigned axis = 0; axis < 3 && bounds == 0; ++axis) {
      if (a.problem.range.value_or(Range())[axis] != b.problem.range.value_or(Range())[axis])
        bounds = Parameter::bounds_x << axis;
    }
    for (std::size_t i = 0; i < a.arguments.size(); ++i) {
      const JobArgument& own = a.arguments[i];
      if (own.offset != b.arguments[i].offset || own.bytes != b.arguments[i].bytes)
        uses |= Parameter::steers;
      if (own.value == b.arguments[i].value || own.type.size != size_of(own.type.scalar)) continue;
      uses |= own.uses;
      moved.emplace(a.kernel, i);
    }
  }
  constexpr unsigned all_bounds = Parameter::bounds_x | Parameter::bounds_y | Parameter::bounds_z;
  return static_cast<std::uint16_t>(
      bounds == 0 ? uses & ~all_bounds : (uses & ~all_bounds) | bounds | Parameter::steers);
}

/// Its value in the kernel's first launch, unless it follows the configuration.
std::optional<std::string> first_value(std::span<const CallLaunches> calls, std::size_t kernel,
                                       std::size_t index) {
  std::vector<std::string> first;
  for (const CallLaunches& call : calls) {
    std::vector<std::string> values;
    for (const CallLaunch& launch : call) {
      if (launch.kernel != kernel) continue;
      if (launch.arguments[index].value_formula != nullptr) return std::nullopt;
      add_once(values, launch.arguments[index].value);
    }
    if (first.empty()) first = values;
    if (!values.empty() && values != first) return std::nullopt;
  }
  return first.empty() ? std::nullopt : std::optional(first.front());
}

}  // namespace

std::vector<StepNumber> step_numbers(const Job& job, const StepInput& input,
                                     std::span<const CallLaunches> calls) {
  std::vector<StepNumber> numbers;
  Scalars moved;
  const std::vector<CapturedArgument>& given = input.capture.arguments;
  for (std::size_t i = 0; input.retrace && i < given.size(); ++i) {
    StepNumber number{{{.name = given[i].name, .kind = given[i].kind, .type = given[i].type}},
                      given[i].value,
                      static_cast<int>(i)};
    if (!number.is_one_number()) continue;
    number.uses = Parameter::steers | Parameter::bounds_x;
    for (const bool may_grow : {true, false}) {
      std::vector<CapturedArgument> changed = given;
      changed[i].value = other_value(number.value, number.type.scalar, may_grow);
      try {
        number.uses = uses_between(
            calls.front(),
            call_launches(job.kernels, input.retrace(input.capture.calls.front().shared, changed)),
            moved);
        break;
      } catch (const std::exception&) {
        continue;  // Its buffers may have no room for more.
      }
    }
    numbers.push_back(std::move(number));
  }
  for (std::uint32_t kernel = 0; kernel < job.kernels.size(); ++kernel) {
    const std::vector<FlatParameter>& parameters = job.kernels[kernel].parameters;
    for (std::size_t i = 0; i < parameters.size() && numbers.size() < most_numbers; ++i) {
      // A function may have worked out its ranges and workspaces from a number that steers.
      const bool is_tied =
          job.definition->step->has_function() && (parameters[i].uses & steering_uses) != 0;
      if (!parameters[i].is_one_number() || is_tied || moved.contains({kernel, i})) continue;
      const std::string name = prefix_of(*job.kernels[kernel].definition) + parameters[i].name;
      const std::optional<std::string> value = first_value(calls, kernel, i);
      if (!value || std::ranges::count(numbers, name, &StepNumber::name) != 0) continue;
      numbers.push_back({{{.name = name, .type = parameters[i].type, .uses = parameters[i].uses}},
                         *value,
                         -1,
                         kernel,
                         i});
    }
  }
  return numbers;
}

}  // namespace ktune::detail
