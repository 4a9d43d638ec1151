// A function as one of a step's kernels, whose configuration the step decides.
#include "base/fields.hpp"
#include "jit/launch/function_state.hpp"

namespace ktune::detail {

std::optional<Prepared> FunctionState::prepare_given(const Values& config, const Values* pins,
                                                     const Launch& shape, const Problem& problem,
                                                     Arguments flat) {
  const std::scoped_lock lock(mutex_);
  if (pins != nullptr &&
      !defaults_.space(dimensions_of(definition(), problem), shape.explicit_block, *pins)
           .contains(config))
    return std::nullopt;
  const Shape fixed{shape.grid, shape.block};
  BuiltConfig& built = given_.try_emplace(encode(config), BuiltConfig{config}).first->second;
  ChosenConfig chosen{.tuned = true};
  if (defaults_.fitter().fit(built, problem, shape.explicit_block ? &fixed : nullptr, chosen))
    return std::nullopt;
  const Prepared prepared = launcher_.prepare(chosen, problem, !shape.explicit_block);
  return lengths_.are_met(prepared.least_bytes, flat) ? std::optional(prepared) : std::nullopt;
}

Prepared FunctionState::prepare_default(const Values& pins, const Launch& shape,
                                        const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  const Shape fixed{shape.grid, shape.block};
  return launcher_.prepare(defaults_.choose(problem, shape.explicit_block ? &fixed : nullptr, pins),
                           problem, !shape.explicit_block);
}

}  // namespace ktune::detail
