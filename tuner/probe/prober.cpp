#include "tuner/probe/prober.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/log.hpp"
#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;
using Variable = ProbePoints::Variable;

/// A new worker takes as long as many trials.
constexpr std::size_t most_lost_workers = 3;
constexpr std::size_t most_joined_buffers = 4;

bool same_point(const Point& a, const Point& b) {
  return std::ranges::equal(a, b, [](Number x, Number y) { return x == y || std::isnan(x); });
}

/// What a candidate's buffers must be aligned to, or 1 if no more than the default's elements are.
std::uint32_t alignment_needed(const Signature& own, const Signature& usual) {
  const auto of_elements = [](const Signature& signature, std::size_t index) {
    const std::uint32_t pointer = signature.parameters[index].layout;
    return pointer < signature.layouts.size()
               ? signature.layouts.at(signature.layouts[pointer].element).alignment
               : 1;
  };
  std::uint32_t needed = 1;
  for (std::size_t i = 0; i < own.parameters.size(); ++i) {
    if (own.parameters[i].kind != Parameter::Kind::buffer) continue;
    const std::uint32_t alignment = std::max(of_elements(own, i), own.widest_access);
    if (alignment > of_elements(usual, i)) needed = std::max(needed, alignment);
  }
  return needed;
}

Freedom fixed_at(Number value) { return {value, value}; }

/// What a variable may be allowed, the widest first.
std::vector<Freedom> freedoms_for(const Variable& variable) {
  constexpr std::uint64_t longest_step = 1 << 16;
  const Number tuned = variable.tuned;
  std::vector<Freedom> freedoms(1);
  if (variable.is_real) {
    if (tuned > 0 && tuned != 1) freedoms.push_back({.least = 0});
    return freedoms;
  }
  std::vector<std::uint64_t> steps;
  for (std::uint64_t step = 2; step <= longest_step && step <= tuned; ++step) {
    if (std::fmod(tuned, step) == 0) steps.push_back(step);
  }
  const auto add_with_steps = [&](Freedom freedom) {
    freedoms.push_back(freedom);
    for (const std::uint64_t step : steps) {
      freedom.multiple_of = step;
      freedoms.push_back(freedom);
    }
  };
  for (const Number least : {0, 1, 8}) {
    if (least <= tuned) freedoms.push_back({.least = least});
  }
  add_with_steps({});
  if (tuned >= 1) add_with_steps({.least = 1});
  for (int most = 4096; most > tuned && most >= 16; most /= 2)
    freedoms.push_back({.most = static_cast<Number>(most)});
  add_with_steps({.most = tuned});
  if (tuned >= 1 && std::has_single_bit(static_cast<std::uint64_t>(tuned)))
    freedoms.push_back({.power_of_two = true});
  add_with_steps({.least = tuned});
  return freedoms;
}

std::vector<Clause> clauses_of(const Region& region, const std::vector<Variable>& variables,
                               std::size_t i) {
  const Freedom& freedom = region[i];
  const std::size_t subject = variables[i].quantity;
  if (freedom.equal_to && !region[*freedom.equal_to].is_fixed())
    return {{subject, Relation::equal_to_other, 0, variables[*freedom.equal_to].quantity}};
  if (freedom.equal_to || freedom.is_fixed())
    return {{subject, Relation::equal, variables[i].tuned}};
  std::vector<Clause> clauses;
  if (freedom.multiple_of > 1)
    clauses.push_back({subject, Relation::multiple_of, static_cast<Number>(freedom.multiple_of)});
  if (freedom.power_of_two) clauses.push_back({subject, Relation::power_of_two});
  if (std::isfinite(freedom.least)) clauses.push_back({subject, Relation::at_least, freedom.least});
  if (std::isfinite(freedom.most)) clauses.push_back({subject, Relation::at_most, freedom.most});
  return clauses;
}

}  // namespace

/// The probing of one candidate.
class Prober::Examination {
 public:
  Examination(Prober& prober, const Runnable& candidate)
      : prober_(prober),
        job_(prober.setup_.job),
        candidate_(candidate),
        points_(
            job_, candidate, candidate.kernel->signature, prober.quantities_,
            [this](const Point& point) { return admits(point); }, prober.runner_.runs_in_worker(),
            prober.usual_grid_),
        variables_(points_.variables()) {
    for (const Variable& variable : variables_)
      region_.push_back(variable.is_pinned ? fixed_at(variable.tuned) : Freedom());
  }

  Reach run(bool wants_scope) {
    Reach reach;
    if (prober_.setup_.is_unchecked) {
      wants_whole_ = true;
      const Result& as_tuned = result_of({points_.tuned()});
      wants_whole_ = false;
      if (as_tuned.outcome != Outcome::passed)
        return {.wrong = as_tuned.how.empty() ? "the two cannot be compared" : as_tuned.how};
    }
    const auto fails = [&](const Probe& probe) { return admits(probe.point) && !passes(probe); };
    if (std::ranges::any_of(std::vector(prober_.telling_), fails) || !passes(region_)) {
      const auto [probe, result] = tried_[first_failure_.value_or(0)];
      const Result& as_tuned = result_of({points_.tuned()});
      if (as_tuned.outcome == Outcome::failed && prober_.setup_.has_callback &&
          !as_tuned.left_untouched)
        return beyond_judging();
      if (as_tuned.outcome == Outcome::failed) return {.wrong = "on other data, " + as_tuned.how};
      if (probe.data != ProbeData::varied &&
          (!points_.changes_mode(probe.point) || !passes(Probe{points_.tuned(), probe.data})))
        return {.wrong = result.how};
      reach.failed_at = values_at(probe.point, prober_.quantities_);
      reach.failure = result.how;
      if (!wants_scope) return reach;
      relax();
    }
    if (!tried_.empty() &&
        std::ranges::all_of(tried_, [](const auto& each) { return each.second.is_same_launch; }))
      return reach;
    std::vector<bool> is_untried(variables_.size());
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      is_untried[i] =
          variables_[i].is_pinned || (!region_[i].is_fixed() && !has_evidence(region_, i));
      if (is_untried[i]) region_[i] = fixed_at(variables_[i].tuned);
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      for (const Clause& clause : clauses_of(region_, variables_, i))
        (is_untried[i] ? reach.untried : reach.scope).push_back(clause.text(prober_.quantities_));
    }
    const auto plain = std::ranges::find_if(tried_, [&](const auto& each) {
      return each.second.outcome == Outcome::passed && lies_in(region_, each.first.point);
    });
    const Point point = plain == tried_.end() ? points_.tuned() : plain->first.point;
    reach.wrong = fault_on_other_data(point);
    if (!reach.wrong.empty()) return reach;
    add_limits_of_grid(reach.untried);
    reach.is_narrowed = !reach.untried.empty();
    add_aliasing(point, reach.untried);
    add_demands(point, reach.untried);
    return reach;
  }

 private:
  bool admits(const Point& point) const {
    return laid_out_for(*job_.definition, candidate_, prober_.problem_at(point),
                        prober_.setup_.limits)
        .has_value();
  }

  bool lies_in(const Region& region, const Point& point) const {
    const std::vector<Quantity>& quantities = prober_.quantities_;
    const auto read = [&](const Quantity& quantity) {
      return point[&quantity - quantities.data()];
    };
    for (std::size_t i = 0; i < region.size(); ++i) {
      for (const Clause& clause : clauses_of(region, variables_, i)) {
        if (!clause.holds(quantities, read)) return false;
      }
    }
    return true;
  }

  const Result& result_of(const Probe& probe) {
    for (const auto& [known, result] : tried_) {
      if (known.is_like(probe)) return result;
    }
    // The window shows the start of a large launch, which is enough until something has failed.
    const bool is_small = points_.is_small(probe.point);
    const bool whole = !is_small && (first_failure_ || wants_whole_);
    Result result = prober_.run(candidate_, probe, whole);
    if (result.outcome == Outcome::failed && !whole && !is_small && !probe.moves_buffers())
      result = prober_.run(candidate_, probe, true);
    if (result.outcome == Outcome::failed && !probe.moves_buffers() && !first_failure_) {
      first_failure_ = tried_.size();
      if (std::ranges::none_of(prober_.telling_,
                               [&](const Probe& known) { return known.is_like(probe); }))
        prober_.telling_.push_back(probe);
    }
    return tried_.emplace_back(probe, std::move(result)).second;
  }

  bool passes(const Probe& probe) { return result_of(probe).outcome != Outcome::failed; }

  /// Whether it has passed within the region at some other value of that variable.
  bool has_evidence(const Region& region, std::size_t i) const {
    const Variable& variable = variables_[i];
    if (variable.is_real && variable.tuned != 0 && variable.tuned != 1 && !first_failure_)
      return true;
    return std::ranges::any_of(tried_, [&](const auto& each) {
      const Number value = each.first.point[variable.quantity];
      return each.second.outcome == Outcome::passed && value != variable.tuned &&
             (!variable.is_size || value > 3) && lies_in(region, each.first.point);
    });
  }

  bool passes(const Region& region) {
    for (const auto& [probe, result] : tried_) {
      if (result.outcome == Outcome::failed && lies_in(region, probe.point)) return false;
    }
    std::vector<Point> points = points_.within(region);
    std::erase_if(points, [&](const Point& point) { return !lies_in(region, point); });
    for (const Point& point : points) {
      if (!passes(Probe{point})) return false;
    }
    // What a mode does may show only on negative data.
    for (const Point& point : points) {
      if (points_.changes_mode(point) && is_affected_by(ProbeData::both_signs) &&
          !passes(Probe{point, ProbeData::both_signs}))
        return false;
    }
    for (std::size_t i = 0; i < region.size(); ++i) {
      if (region[i].is_fixed() || region[i].equal_to || has_evidence(region, i)) continue;
      const std::optional<Point> near = points_.nearby(region, i);
      wants_whole_ = true;
      const bool passed = !near || passes(Probe{*near});
      wants_whole_ = false;
      if (!passed) return false;
    }
    return true;
  }

  /// Starts from the tuned launch alone, and frees each variable in turn as far as probes allow.
  void relax() {
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      region_[i] = fixed_at(variables_[i].tuned);
      for (std::size_t j = i; j-- > 0;) {
        if (variables_[j].is_size && variables_[i].is_size &&
            variables_[j].tuned == variables_[i].tuned && !variables_[i].is_pinned &&
            !variables_[j].is_pinned)
          region_[i] = {.equal_to = j};
      }
    }
    // What held a variable back may have been one that followed it, hence the second round.
    for (int round = 0; round < 2; ++round) {
      for (std::size_t i = 0; i < variables_.size(); ++i) {
        if (!variables_[i].is_pinned) widen(i);
      }
    }
  }

  void widen(std::size_t i) {
    const std::vector<Clause> present = clauses_of(region_, variables_, i);
    for (const Freedom& freedom : freedoms_for(variables_[i])) {
      Region region = region_;
      region[i] = freedom;
      if (clauses_of(region, variables_, i) == present) return;
      // A bound would be narrower than following another variable.
      if (const auto other = region_[i].equal_to;
          other && !region_[*other].is_fixed() &&
          (freedom.least > 8 || std::isfinite(freedom.most) || freedom.power_of_two))
        continue;
      if (passes(region) && has_evidence(region, i)) {
        region_ = std::move(region);
        return;
      }
    }
  }

  Reach beyond_judging() const {
    Reach reach;
    for (const Variable& variable : variables_) {
      if (variable.is_real ? variable.tuned == 0 || variable.tuned == 1
                           : variable.has(Parameter::steers))
        reach.untried.push_back(
            Clause{variable.quantity, Relation::equal, variable.tuned}.text(prober_.quantities_));
    }
    return reach;
  }

  bool is_affected_by(ProbeData data) const {
    const bool may_crash = data >= ProbeData::other_indices;
    if (may_crash && !prober_.runner_.runs_in_worker()) return false;
    if (data >= ProbeData::smaller_variables) return !job_.variables.empty();
    const auto has_tolerance = [](const JobArgument& each) {
      return each.check.rtol || each.check.atol;
    };
    // An author who accepts an approximation may have done so for data of this size only.
    if (data == ProbeData::large &&
        (prober_.setup_.has_callback || std::ranges::any_of(job_.arguments, has_tolerance)))
      return false;
    return std::ranges::any_of(job_.arguments, [&](const JobArgument& argument) {
      const int uses = argument.read_only ? argument.uses & ~Parameter::writes : argument.uses;
      return argument.storage >= 0 &&
             affects(data, argument.check.scalar, static_cast<std::uint16_t>(uses));
    });
  }

  std::string fault_on_other_data(const Point& point) {
    using enum ProbeData;
    for (const ProbeData data : {both_signs, negative, from_zero, sparse, large, other_indices,
                                 smaller_variables, other_variables}) {
      if (is_affected_by(data) && !passes({point, data})) return result_of({point, data}).how;
    }
    return {};
  }

  /// A grid that stops growing covers a larger range only if the kernel loops over that.
  void add_limits_of_grid(std::vector<std::string>& scope) const {
    const Definition& definition = *job_.definition;
    const Signature& own = candidate_.kernel->signature;
    if (own.reads_grid_size && candidate_.obtained.key == prober_.setup_.default_binary) return;
    for (std::size_t axis = 0; axis < definition.rules.grid.size(); ++axis) {
      const auto threads_for = [&](Number items) {
        Point point = points_.tuned();
        for (const Variable& variable : variables_) {
          if (std::cmp_equal(variable.axis, axis)) point[variable.quantity] = items;
        }
        point[axis] = items;
        const auto laid =
            laid_out_for(definition, candidate_, prober_.problem_at(point), prober_.setup_.limits);
        return laid ? static_cast<Number>(laid->shape.grid[axis] * laid->shape.block[axis])
                    : unknown_number;
      };
      const Number threads = threads_for(0x1p29L);
      const auto goes_beyond = [&](const auto& each) {
        return each.second.outcome == Outcome::passed && each.first.point[axis] > threads;
      };
      if (own.reads_index[axis] && threads == threads_for(0x1p30L) &&
          points_.tuned()[axis] <= threads && std::ranges::none_of(tried_, goes_beyond))
        scope.push_back(Clause{axis, Relation::at_most, threads}.text(prober_.quantities_));
    }
  }

  /// Whether it is right when an output is also passed for an input of its type.
  bool may_be_joined(const Point& point, std::size_t output) {
    const std::vector<Parameter>& parameters = prober_.setup_.signature.parameters;
    const JobArgument& own = job_.arguments[output];
    std::size_t probes = 0;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      const JobArgument& input = job_.arguments[i];
      if (i == output || input.storage < 0 || !input.has(Parameter::reads) ||
          input.check.scalar != own.check.scalar ||
          parameters[i].spelling.find("restrict") != std::string::npos)
        continue;
      if (++probes > most_joined_buffers || !prober_.runner_.runs_in_worker() ||
          input.has(Parameter::steers) || (input.bytes < own.bytes && !points_.is_small(point)) ||
          result_of({point, ProbeData::varied, std::pair(output, i)}).outcome != Outcome::passed)
        return false;
    }
    return true;
  }

  void add_aliasing(const Point& point, std::vector<std::string>& scope) {
    const std::vector<Quantity>& quantities = prober_.quantities_;
    for (std::size_t i = 0; i < quantities.size(); ++i) {
      if (quantities[i].kind != Quantity::Kind::buffer) continue;
      const JobArgument& own = job_.arguments[quantities[i].index];
      const std::string& spelling =
          prober_.setup_.signature.parameters[quantities[i].index].spelling;
      // Such a pointer is the author's promise, and results by block cannot take an input's place.
      if (!own.is_output() || !own.has(Parameter::writes) || own.length_follows_configuration ||
          spelling.find("restrict") != std::string::npos)
        continue;
      const auto twin = std::ranges::find_if(quantities, [&](const Quantity& other) {
        return other.kind == Quantity::Kind::buffer && &other != &quantities[i] &&
               job_.arguments[other.index].storage == own.storage &&
               job_.arguments[other.index].offset == own.offset;
      });
      if (twin != quantities.end()) {
        scope.push_back(
            Clause{i, Relation::is_other, 0, static_cast<std::size_t>(twin - quantities.begin())}
                .text(quantities));
      } else if (!may_be_joined(point, quantities[i].index)) {
        scope.push_back(Clause{i, Relation::is_apart}.text(quantities));
      }
    }
  }

  /// What its own code asks of the arguments, and the default's may not.
  void add_demands(const Point& point, std::vector<std::string>& scope) {
    const std::vector<Quantity>& quantities = prober_.quantities_;
    const Signature& usual = prober_.setup_.signature;
    const Signature& own = candidate_.kernel->signature;
    if (candidate_.obtained.key == prober_.setup_.default_binary) return;
    for (std::size_t i = 3; i < quantities.size(); ++i) {
      const Quantity& quantity = quantities[i];
      const auto add = [&](Relation relation, Number operand = 0) {
        scope.push_back(Clause{i, relation, operand}.text(quantities));
      };
      if (quantity.kind == Quantity::Kind::addresses) {
        const std::uint32_t alignment = alignment_needed(own, usual);
        if (prober_.setup_.has_addresses && alignment > 1) add(Relation::multiple_of, alignment);
      } else if (quantity.kind == Quantity::Kind::number && !quantity.is_field) {
        const auto [least, most] = limits_of(own.parameters[quantity.index].type.scalar);
        if (least > limits_of(quantity.scalar).first) add(Relation::at_least, least);
        if (most < limits_of(quantity.scalar).second) add(Relation::at_most, most);
      } else if (quantity.kind == Quantity::Kind::buffer) {
        const JobArgument& argument = job_.arguments[quantity.index];
        if (argument.storage < 0) {
          add(Relation::is_null);
        } else if (argument.has(Parameter::is_optional) &&
                   (!prober_.runner_.runs_in_worker() ||
                    result_of({.point = point, .without = quantity.index}).outcome !=
                        Outcome::passed)) {
          add(Relation::is_given);
        }
      }
    }
  }

  Prober& prober_;
  const Job& job_;
  const Runnable& candidate_;
  const ProbePoints points_;
  const std::vector<Variable>& variables_;
  Region region_;
  std::deque<std::pair<Probe, Result>> tried_;
  std::optional<std::size_t> first_failure_;  ///< In `tried_`.
  bool wants_whole_ = false;
};

std::optional<Runnable> laid_out_for(const Definition& definition, Runnable candidate,
                                     const Problem& problem, const Limits& limits) {
  const Values macros = tuned_macros(definition, candidate.config, candidate.shape);
  try {
    if (lay_out(definition, candidate.config, problem, limits, candidate.shape))
      return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // Its formulas mean nothing at that size.
  }
  if (candidate.shape.grid.total() == 0 ||
      check_fit(candidate.shape, candidate.kernel->signature, candidate.kernel->resources,
                limits) ||
      tuned_macros(definition, candidate.config, candidate.shape) != macros)
    return std::nullopt;
  return candidate;
}

bool Prober::Probe::is_like(const Probe& other) const {
  return same_point(point, other.point) && data == other.data && joined == other.joined &&
         without == other.without;
}

Prober::Prober(Setup setup, Runner& runner)
    : setup_(std::move(setup)),
      runner_(runner),
      quantities_(quantities_of(setup_.signature)),
      size_sources_(size_sources(*setup_.job.definition, setup_.signature)) {
  if (const auto reference = setup_.reference_at(setup_.job.problem))
    usual_grid_ = reference->shape.grid;
}

Reach Prober::examine(const Runnable& candidate, bool wants_scope) {
  return Examination(*this, candidate).run(wants_scope);
}

Problem Prober::problem_at(const Point& point) const {
  const Job& job = setup_.job;
  Range range = job.problem.range.value_or(Range());
  for (std::size_t axis = 0; axis < 3; ++axis)
    range[axis] = static_cast<std::uint64_t>(point[axis]);
  Problem problem(job.definition->rules, range);
  for (const SizeSource& source : size_sources_) {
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

std::vector<BoundArgument> Prober::arguments_at(const Probe& probe, const Candidate& candidate,
                                                const Problem& problem) const {
  std::vector<BoundArgument> arguments = setup_.job.bind(candidate, problem);
  for (std::size_t i = 3; i < quantities_.size(); ++i) {
    const Quantity& quantity = quantities_[i];
    if (std::isfinite(probe.point[i]))
      write_number(&arguments[quantity.index].value[quantity.offset], quantity.scalar,
                   probe.point[i]);
  }
  if (probe.without) arguments[*probe.without].storage = -1;
  if (probe.joined) {
    const auto [output, input] = *probe.joined;
    arguments[output].storage = arguments[input].storage;
    arguments[output].offset = arguments[input].offset;
  }
  return arguments;
}

Prober::Result Prober::run(const Runnable& candidate, const Probe& probe, bool whole) {
  const Job& job = setup_.job;
  const Problem problem = problem_at(probe.point);
  std::optional<Runnable> own = laid_out_for(*job.definition, candidate, problem, setup_.limits);
  std::optional<Runnable> reference = own ? setup_.reference_at(problem) : std::nullopt;
  if (!own || !reference) return {};
  for (Shape* shape : {&own->shape, &reference->shape})
    shape->shared_bytes = std::max(shape->shared_bytes, setup_.shared_bytes);
  if (reference->obtained.key == own->obtained.key &&
      reference->kernel->symbol == own->kernel->symbol &&
      reference->shape.block == own->shape.block && reference->shape.grid == own->shape.grid &&
      reference->shape.shared_bytes == own->shape.shared_bytes)
    return {.outcome = Outcome::passed, .is_same_launch = true};
  const auto is_here = [&](const Point& point) { return same_point(point, probe.point); };
  if (deadly_.size() >= most_lost_workers ||
      (probe.data == ProbeData::varied && std::ranges::any_of(deadly_, is_here)))
    return {};

  const bool is_plain_probe = probe.data == ProbeData::varied;
  if (!is_plain_probe && bears_variation_ == false) return {};
  ProbeSetting setting{
      is_plain_probe && bears_variation_ == false ? ProbeData::as_given : probe.data, whole,
      probe.moves_buffers()};
  const auto launch = [&](const Runnable& what, bool as_reference) {
    try {
      return runner_.probe(what, arguments_at(probe, what, problem), setting, as_reference,
                           setup_.limit);
    } catch (const Rejection& rejection) {
      const bool is_lost =
          rejection.status == Trial::Status::crashed || rejection.status == Trial::Status::timeout;
      return Verdict{.wrong = rejection.what(), .overran = is_lost};
    } catch (const InputError& error) {
      return Verdict{.wrong = error.what()};
    }
  };
  const auto is_usable = [](const Verdict& verdict) {
    return verdict.wrong.empty() && verdict.useless.empty();
  };
  Verdict wanted = launch(*reference, true);
  // Until it has been of use once, it may be the data that the reference does not bear.
  if (is_plain_probe && !bears_variation_ && !probe.moves_buffers()) {
    if (!is_usable(wanted)) {
      setting.data = ProbeData::as_given;
      wanted = launch(*reference, true);
    }
    if (is_usable(wanted)) bears_variation_ = setting.data == ProbeData::varied;
  }
  if (wanted.overran) deadly_.push_back(probe.point);
  const Verdict got = wanted.wrong.empty() ? launch(*own, false) : Verdict();
  if (logs(Level::debug)) {
    log(Level::debug,
        fmt::format("{}: probe of {} at {}: {}{}", job.definition->label(), to_string(own->config),
                    to_string(values_at(probe.point, quantities_)), describe(probe.data),
                    !wanted.wrong.empty() ? "the reference failed: " + wanted.wrong
                    : got.wrong.empty()   ? "they agree"
                                          : got.wrong));
  }
  if (!wanted.wrong.empty()) return {};
  if (got.wrong.empty()) return {wanted.useless.empty() ? Outcome::passed : Outcome::unproven};
  // A reference that does not repeat its own results there proves nothing.
  if (!got.overran && !probe.moves_buffers() && !launch(*reference, false).wrong.empty()) return {};
  if (!is_plain_probe && setup_.untuned) {
    const auto untuned = laid_out_for(*job.definition, *setup_.untuned, problem, setup_.limits);
    if (untuned && !got.overran && !launch(*untuned, false).wrong.empty()) return {};
  }
  return {Outcome::failed, std::string(describe(probe.data)) + got.wrong, got.left_untouched};
}

}  // namespace ktune::detail
