#include "jit/step/step_winners.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/text.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/space/space.hpp"
#include "jit/arguments/argument_trees.hpp"
#include "jit/launch/problem.hpp"
#include "tuner/record/sizes.hpp"
#include "tuner/step/step_quantities.hpp"

namespace ktune::detail {

namespace {

void add_given_buffers(const Argument& given, bool with_fields,
                       std::vector<const Argument*>& buffers) {
  if (given.kind == Parameter::Kind::buffer) buffers.push_back(&given);
  if (given.kind != Parameter::Kind::fields || !with_fields) return;
  for (const Field& field : fields_in(given)) add_given_buffers(field.value, true, buffers);
}

Number count_overlaps(const StepWinners& winners, const StepArguments& arguments) {
  std::vector<const Argument*> buffers;
  buffers.reserve(arguments.values.size());
  // A function's launches have clauses of their own, which cover the fields.
  for (const Argument& given : arguments.values)
    add_given_buffers(given, !winners.has_function, buffers);
  std::size_t pairs = 0;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j)
      pairs += share_memory(*buffers[i], *buffers[j], winners.has_addresses) ? 1 : 0;
  }
  return static_cast<Number>(pairs);
}

}  // namespace

bool StepWinners::Winner::is_met_by(const std::vector<bool>& holding) const {
  return std::ranges::all_of(needs, [&](std::size_t clause) { return holding[clause]; });
}

StepWinners::StepWinners(const StepTracer& tracer, const ValidRecords& valid,
                         const std::string& model, const StepArguments& arguments,
                         bool are_addresses)
    : wrong(valid.wrong),
      quantities{all_launches, overlapping_buffers},
      has_addresses(are_addresses),
      has_function(tracer.definition()->step->has_function()) {
  for (std::uint32_t i = 0; i < arguments.values.size(); ++i) {
    const Argument& given = arguments.values[i];
    parameters.emplace_back(arguments.names[i], given.type);
    if (given.kind == Parameter::Kind::value && given.type.scalar != Scalar::other)
      quantities.push_back(
          {std::string(arguments.names[i]), Quantity::Kind::number, i, given.type.scalar});
  }
  const DefinitionPtr& step = tracer.definition();
  for (std::size_t kernel = 0; kernel < step->kernels.size(); ++kernel) {
    const ArgumentTrees& trees = tracer.trees(kernel);
    std::ranges::move(launch_quantities(trees.definition(), trees.signature(),
                                        static_cast<int>(kernel), has_addresses),
                      std::back_inserter(quantities));
  }
  if (valid.records.empty()) return;
  const Space shared = shared_space(step);
  for (const Record& record : valid.records) {
    const std::vector<ScopedConfig> choices = winners_of(record);
    for (std::size_t rank = 0; rank < choices.size(); ++rank) {
      const ScopedConfig& choice = choices[rank];
      if (!shared.contains(shared_config(choice.config)) ||
          valid.objection_to(choice, quantities) != nullptr)
        continue;
      Winner winner{choice.config, record.size, record.model == model, rank};
      for (const std::string& text : choice.scope) {
        const std::optional<Clause> clause = Clause::parse(text, quantities);
        if (!clause) break;
        add_once(clauses, *clause);
        winner.needs.push_back(std::ranges::find(clauses, *clause) - clauses.begin());
      }
      if (winner.needs.size() == choice.scope.size()) winners.push_back(std::move(winner));
    }
  }
}

bool StepWinners::suits(const StepArguments& arguments) const {
  return std::ranges::equal(parameters | std::views::keys, arguments.names) &&
         std::ranges::equal(parameters | std::views::values, arguments.values, {}, {},
                            &Argument::type);
}

std::vector<bool> StepWinners::holding(const StepArguments& arguments,
                                       std::span<const StepLaunch> launches) const {
  const auto is_of = [](const Quantity& quantity) {
    return [&](const StepLaunch& launch) {
      return quantity.kernel < 0 || std::cmp_equal(launch.kernel, quantity.kernel);
    };
  };
  const auto read = [&](const Quantity& quantity, const StepLaunch* launch) {
    if (quantity.kind == Quantity::Kind::launches)
      return static_cast<Number>(std::ranges::count_if(launches, is_of(quantity)));
    if (quantity.kind == Quantity::Kind::overlaps) return count_overlaps(*this, arguments);
    if (quantity.kernel < 0) return quantity.in(Range(), arguments.values);
    if (launch == nullptr || !is_of(quantity)(*launch)) {
      const auto first = std::ranges::find_if(launches, is_of(quantity));
      if (first == launches.end()) return unknown_number;
      launch = &*first;
    }
    return quantity.in(range_of(launch->shape), launch->arguments.list);
  };
  std::vector<bool> holds;
  holds.reserve(clauses.size());
  for (const Clause& clause : clauses) {
    const auto holds_in = [&](const StepLaunch* launch) {
      return clause.holds(quantities,
                          [&](const Quantity& quantity) { return read(quantity, launch); });
    };
    const Quantity& subject = quantities[clause.subject];
    const Quantity& varying =
        subject.kernel < 0 && clause.compares_two() ? quantities[clause.other] : subject;
    holds.push_back(varying.kernel < 0 || varying.kind == Quantity::Kind::launches
                        ? holds_in(nullptr)
                        : std::ranges::all_of(
                              launches,
                              [&](const StepLaunch& launch) {
                                return !is_of(varying)(launch) || holds_in(&launch);
                              }));
  }
  return holds;
}

std::vector<const StepWinners::Winner*> StepWinners::nearest_first(const Size& size) const {
  std::vector<const Winner*> order;
  order.reserve(winners.size());
  for (const Winner& winner : winners) order.push_back(&winner);
  std::ranges::stable_sort(order, {}, [&](const Winner* winner) {
    const std::vector<double> ratios = log_ratios(winner->size, size);
    return std::tuple(!winner->same_model, std::accumulate(ratios.begin(), ratios.end(), 0.0),
                      ~winner->size.range.total(), winner->rank);
  });
  return order;
}

}  // namespace ktune::detail
