#include "jit/step/step_winners.hpp"

#include <algorithm>
#include <numeric>

#include "core/work/space/space.hpp"
#include "jit/launch/problem.hpp"
#include "tuner/record/sizes.hpp"
#include "tuner/step/step_quantities.hpp"

namespace ktune::detail {

StepWinners::StepWinners(const StepTracer& tracer, const ValidRecords& valid,
                         const std::string& model, const StepArguments& arguments)
    : wrong(valid.wrong) {
  for (std::uint32_t i = 0; i < arguments.values.size(); ++i) {
    const Argument& given = arguments.values[i];
    parameters.emplace_back(arguments.names[i], given.type);
    if (given.kind == Parameter::Kind::value && given.type.scalar != Scalar::other)
      clauses.quantities.push_back(
          {std::string(arguments.names[i]), Quantity::Kind::number, i, given.type.scalar});
  }
  const DefinitionPtr& step = tracer.definition();
  for (std::size_t kernel = 0; kernel < step->kernels.size(); ++kernel) {
    const ArgumentTrees& trees = tracer.trees(kernel);
    std::ranges::move(
        launch_quantities(trees.definition(), trees.signature(), static_cast<int>(kernel)),
        std::back_inserter(clauses.quantities));
  }
  for (const Record& record : valid.records) {
    std::vector<ScopedConfig> choices{{record.config, record.scope}};
    choices.insert(choices.end(), record.otherwise.begin(), record.otherwise.end());
    for (std::size_t rank = 0; record.has_winner && rank < choices.size(); ++rank) {
      const ScopedConfig& choice = choices[rank];
      if (!shared_space(step).contains(shared_config(choice.config)) ||
          valid.objection_to(choice, clauses.quantities) != nullptr)
        continue;
      if (const std::optional<std::uint64_t> needs = clauses.add(choice.scope))
        winners.push_back({choice.config, record.size, record.model == model, rank, *needs});
    }
  }
}

bool StepWinners::suits(const StepArguments& arguments) const {
  std::size_t i = 0;
  return parameters.size() == arguments.values.size() &&
         std::ranges::all_of(parameters, [&](const auto& parameter) {
           const bool is_same = parameter.first == arguments.names[i] &&
                                parameter.second == arguments.values[i].type;
           ++i;
           return is_same;
         });
}

std::uint64_t StepWinners::holding(const StepArguments& arguments,
                                   std::span<const StepLaunch> launches) const {
  return clauses.holding([&](const Quantity& quantity) {
    if (quantity.kernel < 0) return quantity.in(Range(), arguments.values);
    const auto first = std::ranges::find(launches, static_cast<std::uint32_t>(quantity.kernel),
                                         &StepLaunch::kernel);
    return first == launches.end() ? unknown_number
                                   : quantity.in(range_of(first->shape), first->arguments.list);
  });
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
