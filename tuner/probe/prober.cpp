#include "tuner/probe/prober.hpp"

#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/probe/aliasing.hpp"
#include "tuner/probe/points.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;

constexpr std::size_t most_joined_buffers = 4;

/// Decides which probes one configuration gets, and works out its scope from their outcomes.
class ConfigProbing {
 public:
  ConfigProbing(ProbeRunner& probes, std::vector<Probe>& failed, const RunnableConfig& runnable)
      : probes_(probes),
        setup_(probes.setup()),
        quantities_(probes.quantities()),
        failed_(failed),
        job_(setup_.job),
        candidate_(runnable),
        points_(
            job_, runnable, runnable.signature(job_), quantities_,
            [this](const Point& point) { return admits(point); }, probes_.runs_in_worker(),
            probes_.usual_grid()),
        variables_(points_.variables()) {
    for (const ProbeVariable& variable : variables_)
      region_.push_back(variable.is_pinned ? fixed_at(variable.tuned) : Freedom());
  }

  ProbeFindings run(bool wants_scope) {
    wants_scope_ = wants_scope;
    ProbeFindings findings;
    if (setup_.is_unchecked) {
      wants_whole_ = true;
      const ProbeResult& as_tuned = result_of({points_.tuned()});
      wants_whole_ = false;
      if (as_tuned.outcome != ProbeOutcome::passed)
        return {.wrong = as_tuned.how.empty() ? "the two cannot be compared" : as_tuned.how};
    }
    const auto fails = [&](const Probe& probe) { return admits(probe.point) && !passes(probe); };
    if (std::ranges::any_of(std::vector(failed_), fails) || !passes(region_)) {
      const auto [probe, result] = tried_[first_failure_.value_or(0)];
      const ProbeResult& as_tuned = result_of({points_.tuned()});
      if (as_tuned.outcome == ProbeOutcome::failed && setup_.has_callback &&
          !as_tuned.left_untouched)
        return beyond_judging();
      if (as_tuned.outcome == ProbeOutcome::failed)
        return {.wrong = "on other data, " + as_tuned.how};
      if (probe.data != ProbeData::varied &&
          (!points_.changes_mode(probe.point) || !passes(Probe{points_.tuned(), probe.data})))
        return {.wrong = result.how};
      findings.failed_at = values_at(probe.point, quantities_);
      findings.failure = result.how;
      if (!wants_scope) return findings;
      relax();
    }
    if (!tried_.empty() &&
        std::ranges::all_of(tried_, [](const auto& each) { return each.second.is_same_launch; })) {
      // A step's function may still launch something else for other arguments.
      const auto usual = setup_.reference_at(job_.problem);
      if (usual && usual->config != candidate_.config) add_held_launches(findings.untried);
      return findings;
    }
    std::vector<bool> is_untried(variables_.size());
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      is_untried[i] =
          variables_[i].is_pinned || (!region_[i].is_fixed() && !has_evidence(region_, i));
      if (is_untried[i]) region_[i] = fixed_at(variables_[i].tuned);
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      for (const Clause& clause : clauses_of(region_, variables_, i))
        (is_untried[i] ? findings.untried : findings.scope).push_back(clause.text(quantities_));
    }
    const auto plain = std::ranges::find_if(tried_, [&](const auto& each) {
      return each.second.outcome == ProbeOutcome::passed && lies_in(region_, each.first.point);
    });
    const Point point = plain == tried_.end() ? points_.tuned() : plain->first.point;
    findings.wrong = fault_on_other_data(point);
    if (findings.wrong.empty()) findings.wrong = fault_with_hidden_aliases(point);
    if (!findings.wrong.empty()) return findings;
    add_limits_of_grid(findings.untried);
    findings.is_narrowed = !findings.untried.empty();
    add_aliasing(point, findings.untried);
    add_demands(point, findings.untried);
    add_held_launches(findings.untried);
    return findings;
  }

 private:
  bool admits(const Point& point) const { return probes_.admits(candidate_, point); }

  /// What a step's launches must keep as it was tuned.
  void add_held_launches(std::vector<std::string>& scope) const {
    if (job_.step == nullptr) return;
    std::vector<AgreedLaunches> agreed;
    const auto add = [&](const Point& point) {
      const auto reference = setup_.reference_at(probes_.problem_at(point));
      auto own = probes_.launches_at(candidate_, point);
      auto usual = reference ? probes_.launches_at(*reference, point) : std::nullopt;
      if (own) agreed.push_back({*own, usual.value_or(*own)});
    };
    add(points_.tuned());
    if (agreed.empty())
      throw Error(job_.definition->label() + " does not launch the same each time");
    for (const auto& [probe, result] : tried_) {
      if (result.outcome == ProbeOutcome::passed && probe.data == ProbeData::varied &&
          lies_in(region_, probe.point))
        add(probe.point);
    }
    for (const std::string& clause : job_.step->held(candidate_, agreed)) add_once(scope, clause);
  }

  bool lies_in(const Region& region, const Point& point) const {
    const auto read = [&](const Quantity& quantity) {
      return point[&quantity - quantities_.data()];
    };
    for (std::size_t i = 0; i < region.size(); ++i) {
      for (const Clause& clause : clauses_of(region, variables_, i)) {
        if (!clause.holds(quantities_, read)) return false;
      }
    }
    return true;
  }

  const ProbeResult& result_of(const Probe& probe) {
    for (const auto& [known, result] : tried_) {
      if (known.is_like(probe)) return result;
    }
    // The window shows the start of a large launch, which is enough until something has failed.
    // What has failed then serves no launch, unless it is to get a scope.
    const bool is_small = points_.is_small(probe.point);
    const bool whole =
        !is_small && ((first_failure_ && (wants_scope_ || setup_.has_callback)) || wants_whole_);
    ProbeResult result = probes_.run(candidate_, probe, whole);
    if (result.outcome == ProbeOutcome::failed && !whole && !is_small && !probe.moves_buffers())
      result = probes_.run(candidate_, probe, true);
    if (result.outcome == ProbeOutcome::failed && !probe.moves_buffers() && !first_failure_) {
      first_failure_ = tried_.size();
      if (std::ranges::none_of(failed_, [&](const Probe& known) { return known.is_like(probe); }))
        failed_.push_back(probe);
    }
    return tried_.emplace_back(probe, std::move(result)).second;
  }

  bool passes(const Probe& probe) { return result_of(probe).outcome != ProbeOutcome::failed; }

  /// Whether it has passed within the region at some other value of that variable.
  bool has_evidence(const Region& region, std::size_t i) const {
    const ProbeVariable& variable = variables_[i];
    if (variable.is_real && variable.tuned != 0 && variable.tuned != 1 && !first_failure_)
      return true;
    return std::ranges::any_of(tried_, [&](const auto& each) {
      const Number value = each.first.point[variable.quantity];
      return each.second.outcome == ProbeOutcome::passed && value != variable.tuned &&
             (!variable.is_size || value > 3) && lies_in(region, each.first.point);
    });
  }

  bool passes(const Region& region) {
    for (const auto& [probe, result] : tried_) {
      if (result.outcome == ProbeOutcome::failed && lies_in(region, probe.point)) return false;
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

  /// Whether the variable has been as large within the region as in any probe that has failed, so
  /// that its own value was not the cause.
  bool outdoes_failures(const Region& region, std::size_t i) const {
    Number passed = variables_[i].tuned;
    Number failed = passed;
    for (const auto& [probe, result] : tried_) {
      const Number value = probe.point[variables_[i].quantity];
      if (result.outcome == ProbeOutcome::failed) failed = std::max(failed, value);
      if (result.outcome == ProbeOutcome::passed && lies_in(region, probe.point))
        passed = std::max(passed, value);
    }
    return passed >= failed;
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
    for (const Freedom& freedom : freedoms_for(variables_[i], variables_)) {
      Region region = region_;
      region[i] = freedom;
      if (clauses_of(region, variables_, i) == present) return;
      // A bound would be narrower than following another variable.
      if (const auto other = region_[i].equal_to;
          other && !region_[*other].is_fixed() &&
          (freedom.least > 8 || std::isfinite(freedom.most) || freedom.power_of_two ||
           freedom.below))
        continue;
      if (passes(region) && has_evidence(region, i) &&
          (!freedom.below || outdoes_failures(region, i))) {
        region_ = std::move(region);
        return;
      }
    }
  }

  ProbeFindings beyond_judging() const {
    ProbeFindings findings;
    for (const ProbeVariable& variable : variables_) {
      if (variable.is_real ? variable.tuned == 0 || variable.tuned == 1
                           : variable.has(Parameter::steers))
        findings.untried.push_back(
            Clause{variable.quantity, Relation::equal, variable.tuned}.text(quantities_));
    }
    add_held_launches(findings.untried);
    return findings;
  }

  bool is_affected_by(ProbeData data) const {
    const bool may_crash = data >= ProbeData::other_indices;
    if (may_crash && !probes_.runs_in_worker()) return false;
    const auto has_sizes = [](const JobArgument& each) { return !each.inner_sizes.fields.empty(); };
    if (data == ProbeData::smaller_variables && std::ranges::any_of(job_.arguments, has_sizes))
      return true;
    if (data >= ProbeData::smaller_variables) return !job_.variables.empty();
    const auto has_tolerance = [](const JobArgument& each) {
      return each.check.rtol || each.check.atol;
    };
    // An author who accepts an approximation may have done so for data of this size only.
    if (data == ProbeData::large &&
        (setup_.has_callback || std::ranges::any_of(job_.arguments, has_tolerance)))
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
      // Only the tuned launch reaches the end of a size that lies in memory.
      wants_whole_ = data == smaller_variables;
      const Probe probe{wants_whole_ ? points_.tuned() : point, data};
      const bool fails = is_affected_by(data) && !passes(probe);
      wants_whole_ = false;
      if (fails) return result_of(probe).how;
    }
    return {};
  }

  /// No scope can keep a winner from such pointers, so it must bear what the default bears.
  std::string fault_with_hidden_aliases(const Point& point) {
    if (job_.links.empty() || !probes_.runs_in_worker()) return {};
    const auto launches = probes_.launches_at(candidate_, points_.tuned());
    if (!launches) return {};
    for (const HiddenAlias& alias : hidden_aliases(job_, *launches)) {
      const auto result_at = [&](const Point& where) {
        const bool is_small = points_.is_small(where);
        if (!is_small && !alias.has_room) return ProbeResult();
        return probes_.run(candidate_, {.point = where, .redirection = alias.redirection},
                           !is_small);
      };
      const ProbeResult result = result_at(point);
      // A race may not show while all the blocks of a small launch run at once.
      if (result.outcome == ProbeOutcome::failed &&
          (!alias.has_room || result_at(points_.tuned()).outcome != ProbeOutcome::unproven))
        return "with " + alias.names + " at one address, " + result.how;
    }
    return {};
  }

  /// Whether the kernel's `grid` names the size that this argument is.
  bool decides_grid(const ProbeVariable& variable, std::size_t axis) const {
    const Rules& rules = job_.definition->rules;
    return variable.quantity >= 3 && variable.is_size &&
           std::ranges::any_of(job_.size_sources, [&](const SizeSource& source) {
             return source.parameter == quantities_[variable.quantity].index &&
                    contains(rules.grid[axis].names(), rules.sizes[source.size]);
           });
  }

  /// A grid that stops growing covers a larger range only if the kernel loops over that.
  void add_limits_of_grid(std::vector<std::string>& scope) const {
    const Definition& definition = *job_.definition;
    const Signature& own = candidate_.signature(job_);
    if (own.reads_grid_size && candidate_.key() == setup_.default_binaries) return;
    for (std::size_t axis = 0; axis < definition.rules.grid.size(); ++axis) {
      const auto threads_for = [&](Number items) {
        Point point = points_.tuned();
        for (const ProbeVariable& variable : variables_) {
          if (std::cmp_equal(variable.axis, axis) || decides_grid(variable, axis))
            point[variable.quantity] = items;
        }
        point[axis] = items;
        const auto laid = laid_out_for(job_, candidate_, probes_.problem_at(point), setup_.limits);
        return laid ? static_cast<Number>(laid->shape.grid[axis] * laid->shape.block[axis])
                    : unknown_number;
      };
      const Number threads = threads_for(0x1p29L);
      const auto goes_beyond = [&](const auto& each) {
        return each.second.outcome == ProbeOutcome::passed && each.first.point[axis] > threads;
      };
      if (own.reads_index[axis] && threads == threads_for(0x1p30L) &&
          points_.tuned()[axis] <= threads && std::ranges::none_of(tried_, goes_beyond))
        scope.push_back(Clause{axis, Relation::at_most, threads}.text(quantities_));
    }
  }

  /// The quantities of the inputs of its type for which an output cannot be passed, as far as
  /// probes show. Unless `wants_all`, it stops at the first.
  std::vector<std::size_t> inputs_to_keep_from(const Point& point, std::size_t output,
                                               bool wants_all) {
    const JobArgument& own = job_.arguments[output];
    std::vector<std::size_t> kept;
    std::size_t probes = 0;
    for (std::size_t i = 0; i < quantities_.size() && (wants_all || kept.empty()); ++i) {
      if (quantities_[i].kind != Quantity::Kind::buffer) continue;
      const std::size_t index = quantities_[i].index;
      const JobArgument& input = job_.arguments[index];
      if (input.storage < 0 || input.has_address_of(own) || !input.has(Parameter::reads) ||
          input.check.scalar != own.check.scalar ||
          is_restricted(job_.kernels.front().parameters[index]))
        continue;
      if (++probes > most_joined_buffers || !probes_.runs_in_worker() ||
          input.has(Parameter::steers) || (input.bytes < own.bytes && !points_.is_small(point)) ||
          result_of({point, ProbeData::varied, std::pair(output, index)}).outcome !=
              ProbeOutcome::passed)
        kept.push_back(i);
    }
    return kept;
  }

  void add_aliasing(const Point& point, std::vector<std::string>& scope) {
    const std::vector<BoundArgument> arguments(job_.arguments.begin(), job_.arguments.end());
    for (std::size_t i = 0; i < quantities_.size(); ++i) {
      if (quantities_[i].kind != Quantity::Kind::buffer) continue;
      const std::size_t index = quantities_[i].index;
      const JobArgument& own = job_.arguments[index];
      // Results by block cannot take an input's place.
      if (!own.is_output() || !own.has(Parameter::writes) || own.length_follows_configuration ||
          is_restricted(job_.kernels.front().parameters[index]))
        continue;
      const Clause place = place_among_buffers(arguments, quantities_, i);
      const bool has_twin = place.relation == Relation::is_other;
      const std::vector<std::size_t> inputs = inputs_to_keep_from(point, index, has_twin);
      if (has_twin || !inputs.empty()) add_once(scope, place.text(quantities_));
      // That clause then says nothing of a third argument.
      for (const std::size_t input : has_twin ? inputs : std::vector<std::size_t>())
        add_once(scope, place_among_buffers(arguments, quantities_, input).text(quantities_));
    }
  }

  /// What its own code asks of the arguments, and the default's may not.
  void add_demands(const Point& point, std::vector<std::string>& scope) {
    const Signature& usual = setup_.signature;
    const Signature& own = candidate_.signature(job_);
    if (candidate_.key() == setup_.default_binaries) return;
    for (std::size_t i = 3; i < quantities_.size(); ++i) {
      const Quantity& quantity = quantities_[i];
      const auto add = [&](Relation relation, Number operand = 0) {
        scope.push_back(Clause{i, relation, operand}.text(quantities_));
      };
      if (quantity.kind == Quantity::Kind::addresses) {
        const std::uint32_t alignment = alignment_needed(own, usual);
        if (setup_.has_addresses && alignment > 1) add(Relation::multiple_of, alignment);
      } else if (quantity.kind == Quantity::Kind::number &&
                 quantity.index < own.parameters.size()) {
        const auto [least, most] = limits_of(own.parameters[quantity.index].type.scalar);
        if (least > limits_of(quantity.scalar).first) add(Relation::at_least, least);
        if (most < limits_of(quantity.scalar).second) add(Relation::at_most, most);
      } else if (quantity.kind == Quantity::Kind::buffer &&
                 job_.arguments[quantity.index].kind == Parameter::Kind::buffer) {
        const JobArgument& argument = job_.arguments[quantity.index];
        if (argument.storage < 0) {
          add(Relation::is_null);
        } else if (argument.has(Parameter::is_optional) &&
                   (!probes_.runs_in_worker() ||
                    result_of({.point = point, .without = quantity.index}).outcome !=
                        ProbeOutcome::passed)) {
          add(Relation::is_given);
        }
      }
    }
  }

  ProbeRunner& probes_;
  const ProbeSetup& setup_;
  const std::vector<Quantity>& quantities_;
  std::vector<Probe>& failed_;
  const Job& job_;
  const RunnableConfig& candidate_;
  const ProbePoints points_;
  const std::vector<ProbeVariable>& variables_;
  Region region_;
  std::deque<std::pair<Probe, ProbeResult>> tried_;
  std::optional<std::size_t> first_failure_;  ///< In `tried_`.
  bool wants_scope_ = false;
  bool wants_whole_ = false;
};

}  // namespace

ProbeFindings Prober::examine(const RunnableConfig& runnable, bool wants_scope) {
  return ConfigProbing(probes_, failed_, runnable).run(wants_scope);
}

}  // namespace ktune::detail
