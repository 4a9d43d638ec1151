#include "project/program/replay.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/space/blocks.hpp"

namespace ktune::detail {
namespace {

ShapedConfig as_the_program_has_it(const KernelBuilds& builds, const Problem& problem) {
  ShapedConfig shaped{builds.definition()->options.defaults};
  if (const auto misfit =
          lay_out(*builds.definition(), shaped.config, problem, builds.limits(), shaped.shape))
    throw Error("the device cannot repeat its launch: " + misfit->explain(shaped.shape));
  return shaped;
}

/// Whoever else reads such a variable would find it changed, and no comparison shows that.
std::string resized_variable(const Signature& own, const Signature& usual) {
  for (const DeviceVariable& variable : usual.variables) {
    const auto same = std::ranges::find(own.variables, variable.name, &DeviceVariable::name);
    if (same != own.variables.end() &&
        own.layouts[same->layout].type.size != usual.layouts[variable.layout].type.size)
      return variable.name;
  }
  return {};
}

/// A source that shows its block, as in blockIdx.x * TILE + threadIdx.x, is wrong with another,
/// even if this launch's data gives the threads that are missed nothing to do.
std::optional<Misfit> outgrown_block(const Signature& own, const Block& block,
                                     const Signature& usual, const Block& usual_block) {
  const OpenAxes all{{true, true, true}};
  if (own.block == usual.block || OpenNeeds(usual, all).check(usual_block)) return std::nullopt;
  return OpenNeeds(own, all).check(block);
}

}  // namespace

Replay::Replay(const KernelBuilds& builds, TuningDevice& device, Capture capture)
    : builds_(builds),
      device_(device),
      problem_(problem_for(*builds.definition(), capture.size.named)),
      usual_(as_the_program_has_it(builds, problem_)),
      job_(job_from_capture(builds.definition(), builds.signature(), problem_,
                            {1, [this](std::size_t) { return usual_; }}, std::move(capture))),
      runner_(job_, device, options_, runnable(usual_), std::nullopt) {}

std::optional<ShapedConfig> Replay::shaped(const Definition& definition, Values config) const {
  ShapedConfig made{std::move(config)};
  try {
    if (lay_out(definition, made.config, problem_for(definition, sizes_of(definition).front()),
                builds_.limits(), made.shape) ||
        made.shape.grid.total() == 0)
      return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
  return made;
}

RunnableConfig Replay::runnable(const ShapedConfig& config) const {
  RunnableConfig made{config};
  const Values macros = tuned_macros(*job_.definition, config.config, config.shape);
  made.add(job_, {0, macros}, builds_.obtain(macros, Purpose::trial));
  return made;
}

void Replay::prepare(const ShapedConfig& config) const {
  try {
    runnable(config);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): check() meets it again.
  }
}

Replay::Verdict Replay::check(const ShapedConfig& config) {
  try {
    const RunnableConfig ready = runnable(config);
    if (const std::string name = resized_variable(ready.signature(job_), job_.signature());
        !name.empty())
      return {Trial::Status::wrong_result, "the variable " + name + " gets another size"};
    if (const auto misfit = outgrown_block(ready.signature(job_), config.shape.block,
                                           job_.signature(), usual_.shape.block)) {
      const std::string reason = misfit->explain(config.shape);
      return {Trial::Status::wrong_result, reason.substr(0, reason.find(". "))};
    }
    const DeviceLock::Held held(device_.lock(), options_.timeout);
    runner_.check(ready);
    return {};
  } catch (const Rejection& rejection) {
    return {rejection.status, rejection.what()};
  } catch (const CompileError& error) {
    return {Trial::Status::compile_error, error.what()};
  } catch (const InputError& error) {
    return {Trial::Status::invalid, error.what()};
  }
}

}  // namespace ktune::detail
