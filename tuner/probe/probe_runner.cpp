#include "tuner/probe/probe_runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "tuner/probe/scratch.hpp"

namespace ktune::detail {
namespace {

/// A new worker takes as long as many trials.
constexpr std::size_t most_lost_workers = 3;

bool same_point(const Point& a, const Point& b) {
  return std::ranges::equal(a, b, [](Number x, Number y) { return x == y || std::isnan(x); });
}

/// Most kernels race when two of their pointers are the same, and then no result is the right one.
/// A difference is a fault only if it is steady, and either launch gives what the reference does
/// with a separate copy. The launches follow `redirection`, and are compared with the last that was
/// made `as_reference`.
bool may_be_a_race(Redirection& redirection,
                   const std::function<CheckOutcome(bool as_reference)>& reference,
                   const std::function<CheckOutcome()>& candidate) {
  constexpr int rounds = 3;
  const auto with_copy = [&](bool as_reference) {
    redirection.to_copy = true;
    const bool agrees = reference(as_reference).wrong.empty();
    redirection.to_copy = false;
    return agrees;
  };
  if (!with_copy(false) &&
      (!with_copy(true) || !candidate().wrong.empty() || !reference(true).wrong.empty()))
    return true;
  for (int round = 0; round < rounds; ++round) {
    if (!reference(false).wrong.empty() || candidate().wrong.empty()) return true;
  }
  return false;
}

}  // namespace

std::optional<RunnableConfig> laid_out_for(const Job& job, RunnableConfig runnable,
                                           const Problem& problem, const Limits& limits) {
  const Definition& definition = *job.definition;
  const Values macros = tuned_macros(definition, runnable.config, runnable.shape);
  try {
    if (lay_out(definition, runnable.config, problem, limits, runnable.shape)) return std::nullopt;
    if (job.step != nullptr) return runnable;  // Its launches depend on more than its sizes.
    JobLaunch launch;
    launch.config = runnable.config;
    launch.problem = problem;
    launch.shape = runnable.shape;
    runnable.settle(job, launch, limits);
    runnable.shape = launch.shape;
  } catch (const InputError&) {
    return std::nullopt;  // Its formulas mean nothing at that size, or its binary does not allow
                          // it.
  }
  if (runnable.shape.grid.total() == 0 ||
      tuned_macros(definition, runnable.config, runnable.shape) != macros)
    return std::nullopt;
  return runnable;
}

bool Probe::is_like(const Probe& other) const {
  return same_point(point, other.point) && data == other.data && joined == other.joined &&
         without == other.without && redirection == other.redirection;
}

ProbeRunner::ProbeRunner(ProbeSetup setup, TrialRunner& runner)
    : setup_(std::move(setup)), runner_(runner), quantities_(quantities_of(setup_.signature)) {
  if (const auto reference = setup_.reference_at(setup_.job.problem))
    usual_grid_ = reference->shape.grid;
}

Problem ProbeRunner::problem_at(const Point& point) const {
  const Job& job = setup_.job;
  Range range = job.problem.range.value_or(Range());
  for (std::size_t axis = 0; axis < 3; ++axis)
    range[axis] = static_cast<std::uint64_t>(point[axis]);
  Problem problem(job.definition->rules, range);
  problem.cluster = job.problem.cluster;
  for (const SizeSource& source : job.size_sources) {
    const auto told = std::ranges::find_if(quantities_, [&](const Quantity& quantity) {
      return quantity.kind == Quantity::Kind::number && quantity.index == source.parameter;
    });
    const Number value =
        told == quantities_.end() ? unknown_number : point[told - quantities_.begin()];
    if (!(std::abs(value) < 0x1p63L)) continue;
    if (const auto size = source.size_for(static_cast<std::int64_t>(value)))
      problem.sizes[source.size] = *size;
  }
  for (std::size_t i = 0; i < max_named_sizes; ++i) {
    if (problem.sizes[i] == Problem::unknown) problem.sizes[i] = job.problem.sizes[i];
  }
  return problem;
}

RunSetting ProbeRunner::setting_for(const Probe& probe, const Problem& problem) const {
  const auto change = [this, &probe](std::vector<BoundArgument>& arguments) {
    for (std::size_t i = 3; i < quantities_.size(); ++i) {
      if (std::isfinite(probe.point[i]))
        write_number(arguments[quantities_[i].index].value.data(), quantities_[i].scalar,
                     probe.point[i]);
    }
    if (probe.without) arguments[*probe.without].storage = -1;
    if (!probe.joined) return;
    const BoundArgument output = arguments[probe.joined->first];
    const BoundArgument input = arguments[probe.joined->second];
    for (BoundArgument& each : arguments) {
      if (each.has_address_of(output))
        std::tie(each.storage, each.offset, each.lead) =
            std::tie(input.storage, input.offset, input.lead);
    }
  };
  return {&problem, change};
}

std::optional<std::vector<JobLaunch>> ProbeRunner::launches_at(const RunnableConfig& runnable,
                                                               const Point& point) const {
  const Job& job = setup_.job;
  const Problem problem = problem_at(point);
  const std::optional<RunnableConfig> own = laid_out_for(job, runnable, problem, setup_.limits);
  if (!own) return std::nullopt;
  const Probe probe{point};
  RunSetting setting = setting_for(probe, problem);
  setting.settle = [&](JobLaunch& launch) { own->settle(job, launch, setup_.limits); };
  try {
    return job.run_of(*own, setting).launches;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool ProbeRunner::admits(const RunnableConfig& runnable, const Point& point) const {
  const Job& job = setup_.job;
  if (job.step != nullptr ||
      std::ranges::any_of(job.kernels.front().parameters, &FlatParameter::has_recipe))
    return launches_at(runnable, point).has_value();
  return laid_out_for(job, runnable, problem_at(point), setup_.limits).has_value();
}

bool ProbeRunner::is_deadly(const Probe& probe) const {
  if (probe.redirection && (deadly_redirections_.size() >= most_lost_workers ||
                            contains(deadly_redirections_, *probe.redirection)))
    return true;
  const auto is_here = [&](const Point& point) { return same_point(point, probe.point); };
  return deadly_.size() >= most_lost_workers ||
         (probe.data == ProbeData::varied && std::ranges::any_of(deadly_, is_here));
}

ProbeResult ProbeRunner::run(const RunnableConfig& runnable, const Probe& probe, bool whole) {
  const Job& job = setup_.job;
  const Problem problem = problem_at(probe.point);
  using Prepared = std::pair<RunnableConfig, JobRun>;
  const auto prepared = [&](std::optional<RunnableConfig> what) -> std::optional<Prepared> {
    if (!what) return std::nullopt;
    what->shape.shared_bytes = std::max(what->shape.shared_bytes, setup_.shared_bytes);
    try {
      JobRun run = runner_.prepare(*what, setting_for(probe, problem));
      hold_scratch_to_counts(job, problem, run);
      return Prepared(*what, std::move(run));
    } catch (const Rejection&) {
      return std::nullopt;  // No launch would get it at that size.
    }
  };
  const std::optional<Prepared> own = prepared(laid_out_for(job, runnable, problem, setup_.limits));
  const std::optional<Prepared> reference =
      own ? prepared(setup_.reference_at(problem)) : std::nullopt;
  if (!own || !reference) return {};
  if (reference->first.key() == own->first.key() &&
      digest_of(reference->second, false) == digest_of(own->second, false))
    return {.outcome = ProbeOutcome::passed, .is_same_launch = true};
  if (is_deadly(probe)) return {};

  const bool is_plain_probe = probe.data == ProbeData::varied;
  if (!is_plain_probe && bears_variation_ == false) return {};
  ProbeSetting setting{
      is_plain_probe && bears_variation_ == false ? ProbeData::as_given : probe.data, whole,
      probe.joined || probe.without, probe.redirection};
  const auto launch = [&](const Prepared& what, bool as_reference) {
    try {
      return runner_.probe(what.first, what.second, setting, as_reference, setup_.limit);
    } catch (const Rejection& rejection) {
      const bool is_lost =
          rejection.status == Trial::Status::crashed || rejection.status == Trial::Status::timeout;
      return CheckOutcome{.wrong = rejection.what(), .overran = is_lost};
    }
  };
  const auto is_usable = [](const CheckOutcome& outcome) {
    return outcome.wrong.empty() && outcome.useless.empty();
  };
  CheckOutcome wanted = launch(*reference, true);
  // Until it has been of use once, it may be the data that the reference does not bear.
  if (is_plain_probe && !bears_variation_ && !probe.moves_buffers()) {
    if (!is_usable(wanted)) {
      setting.data = ProbeData::as_given;
      wanted = launch(*reference, true);
    }
    if (is_usable(wanted)) bears_variation_ = setting.data == ProbeData::varied;
  }
  if (wanted.overran && probe.redirection) deadly_redirections_.push_back(*probe.redirection);
  if (wanted.overran && !probe.redirection) deadly_.push_back(probe.point);
  const CheckOutcome got = wanted.wrong.empty() ? launch(*own, false) : CheckOutcome();
  if (logs(Level::debug)) {
    log(Level::debug,
        fmt::format("{}: probe of {} at {}: {}{}", job.definition->label(),
                    to_string(runnable.config), to_string(values_at(probe.point, quantities_)),
                    describe(probe.data),
                    !wanted.wrong.empty() ? "the reference failed: " + wanted.wrong
                    : got.wrong.empty()   ? "they agree"
                                          : got.wrong));
  }
  if (!wanted.wrong.empty()) return {};
  if (got.wrong.empty())
    return {wanted.useless.empty() ? ProbeOutcome::passed : ProbeOutcome::unproven};
  // A reference that does not repeat its own results there proves nothing.
  if (!got.overran && !probe.moves_buffers() && !launch(*reference, false).wrong.empty()) return {};
  if (setting.redirection && !got.overran &&
      may_be_a_race(
          *setting.redirection, [&](bool as_reference) { return launch(*reference, as_reference); },
          [&] { return launch(*own, false); }))
    return {};
  if ((!is_plain_probe || probe.redirection) && setup_.untuned) {
    const auto untuned = prepared(laid_out_for(job, *setup_.untuned, problem, setup_.limits));
    if (untuned && !got.overran && !launch(*untuned, false).wrong.empty()) return {};
  }
  return {ProbeOutcome::failed, std::string(describe(probe.data)) + got.wrong, got.left_untouched};
}

}  // namespace ktune::detail
