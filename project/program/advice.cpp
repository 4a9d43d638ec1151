#include "project/program/advice.hpp"

#include <fmt/core.h>

#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "jit/start_tuning.hpp"
#include "project/program/changes.hpp"
#include "project/program/host_checks.hpp"

namespace ktune::detail {
namespace {

/// A further change to the source must gain this much.
constexpr double worth_a_change = 1.02;
constexpr int most_rounds = 16;

/// The same in all the captures whose kernels have that value of the source.
std::string identity_of(const ParameterFacts& parameter) {
  return parameter.is_build_option
             ? parameter.name
             : encode(parameter.origin, parameter.origin.length == 0 ? parameter.title : "");
}

/// A kernel that has been tuned.
struct Advised {
  struct Checked {
    double gain = 1;
    std::vector<std::string> scope;
    std::int64_t shared_bytes = 0;
  };

  const Assignment& assignment;
  ProgramFacts facts;
  const TuneResult& result;
  std::vector<Values> struck_out;          ///< With no cache configuration.
  std::map<std::string, Checked> checked;  ///< By configuration.
  std::vector<std::string> notes;

  const Values& usual() const { return result.default_trial.config; }
  double usual_ms() const { return result.default_trial.time_ms.value_or(0); }
  std::string generic_name() const { return facts.kernel.substr(0, facts.kernel.find('<')); }
  bool has(const std::string& identity) const {
    return std::ranges::count(facts.parameters, identity, identity_of) != 0;
  }

  /// The trial with these values, by identity, that is fastest for the changes that it takes.
  const Trial* best_with(const Values& fixed) const {
    const auto cost = [&](const Trial& trial) {
      const auto changes = std::ranges::count_if(
          trial.config, [&](const auto& each) { return usual().at(each.first) != each.second; });
      return trial.time_ms.value_or(0) * std::pow(worth_a_change, changes);
    };
    const Trial* best = nullptr;
    for (const Trial& trial : result.trials) {
      const auto agrees = [&](const ParameterFacts& each) {
        const auto value = fixed.find(identity_of(each));
        return value == fixed.end() || has_all_of(trial.config, {{each.name, value->second}});
      };
      const auto is_struck = [&](const Values& each) { return has_all_of(trial.config, each); };
      if (trial.time_ms && std::ranges::all_of(facts.parameters, agrees) &&
          std::ranges::none_of(struck_out, is_struck) &&
          (best == nullptr || cost(trial) < cost(*best)))
        best = &trial;
    }
    return best;
  }
};

class Adviser {
 public:
  Adviser(Services& services, const TuneOptions& options, std::vector<Advised> kernels)
      : services_(services),
        options_(options),
        kernels_(std::move(kernels)),
        device_(kernels_.front().assignment.destination->device.value_or(DeviceInfo())),
        tuning_device_(services.settings, services.ranks.own(), device_) {
    std::ranges::stable_sort(order_ = pointers(), std::greater(),
                             [](const Advised* each) { return each->facts.share; });
    for (const Advised& kernel : kernels_) {
      for (const ParameterFacts& parameter : kernel.facts.parameters)
        look_at_users(kernel, parameter);
    }
  }

  void run(std::vector<Advice>& all) {
    Values fixed = settled();
    while (keep_one_for_host(fixed)) fixed = settled();
    const std::size_t first = all.size();
    for (Advised* kernel : order_) all.push_back(advice_for(*kernel, fixed));
    mind_shared_lines(std::span(all).subspan(first));
  }

 private:
  std::vector<Advised*> pointers() {
    std::vector<Advised*> all;
    all.reserve(kernels_.size());
    for (Advised& kernel : kernels_) all.push_back(&kernel);
    return all;
  }

  /// The best values, by identity, with which all the kernels pass their checks.
  Values settled() {
    present_.clear();
    for (const Advised& kernel : kernels_) present_.merge(bound_by(kernel));
    for (int round = 0; round < most_rounds; ++round) {
      Values fixed = best_together();
      if (std::ranges::all_of(order_, [&](Advised* kernel) {
            return holds(*kernel, kernel->best_with(fixed)->config);
          }))
        return fixed;
    }
    return present_;
  }

  void look_at_users(const Advised& kernel, const ParameterFacts& parameter) {
    const std::string identity = identity_of(parameter);
    for (const OtherUser& user : parameter.sharers) {
      // An instance may have several captures.
      std::set<std::string> checked;
      for (const Advised& other : kernels_) {
        if (other.has(identity) && other.generic_name() == user.kernel)
          checked.insert(other.facts.kernel);
      }
      const auto is_in_that_file = [&](const Advised& other) {
        return user.is_unread && other.has(identity) && other.facts.roots.back() == user.at.file &&
               kernel.facts.roots != other.facts.roots;
      };
      if (user.kernel.empty() ? std::ranges::none_of(kernels_, is_in_that_file)
                              : checked.size() < user.instances) {
        // A value that only shapes the launch need not be held, since the launch can have its own.
        if (parameter.changes_code) {
          held_.emplace(identity, user);
        } else {
          kept_.emplace(identity, user.at);
        }
      }
    }
    // There is no telling where else a value goes that the program works out.
    if (parameter.parts.empty() && !parameter.is_build_option)
      kept_.emplace(identity, ProgramLine());
  }

  /// The line that the source must keep a value for, so that the kernel gets one of its own. Null
  /// if it can be changed where it is written.
  const ProgramLine* keeper_of(const ParameterFacts& parameter) const {
    const std::string identity = identity_of(parameter);
    if (const auto kept = kept_.find(identity); kept != kept_.end()) return &kept->second;
    const auto held = held_.find(identity);
    return held == held_.end() ? nullptr : &held->second.at;
  }

  /// Those of the values that are one for several kernels, or must stay.
  Values bound_by(const Advised& kernel) const {
    Values values;
    for (const ParameterFacts& parameter : kernel.facts.parameters) {
      const std::string identity = identity_of(parameter);
      // Instances have one source, and a line has one shape, even if that gets a value of its own.
      const auto shares_it = [&](const Advised& each) {
        return each.has(identity) &&
               (keeper_of(parameter) == nullptr ||
                (each.generic_name() == kernel.generic_name() &&
                 (parameter.changes_code || each.facts.launch == kernel.facts.launch)));
      };
      if ((parameter.changes_code && held_.contains(identity)) ||
          std::ranges::count_if(kernels_, shares_it) > 1)
        values[identity] = kernel.usual().at(parameter.name);
    }
    return values;
  }

  /// The parameters that the advice would change where they are written.
  std::vector<const ParameterFacts*> edited_for(const Advised& kernel, const Values& fixed) const {
    const Values& config = advised_config(kernel, fixed);
    std::vector<const ParameterFacts*> edited;
    for (const ParameterFacts& each : kernel.facts.parameters) {
      if (keeper_of(each) == nullptr && config.at(each.name) != kernel.usual().at(each.name))
        edited.push_back(&each);
    }
    return edited;
  }

  /// The values that host code would then see.
  Values written_for(const Advised& kernel, const Values& fixed) const {
    Values written = kernel.usual();
    for (const ParameterFacts* each : edited_for(kernel, fixed))
      written[each->name] = advised_config(kernel, fixed).at(each->name);
    return written;
  }

  /// Whether that line has a value too that only other kernels know to be changed.
  bool is_changed_by_others(const ProgramLine& line, const Advised& kernel,
                            const Values& fixed) const {
    return std::ranges::any_of(kernels_, [&](const Advised& other) {
      return std::ranges::any_of(edited_for(other, fixed), [&](const ParameterFacts* each) {
        return !kernel.has(identity_of(*each)) &&
               std::ranges::count(each->host_checks, line, &HostCheck::at) != 0;
      });
    });
  }

  /// Trials have the data of host code as it is, so that must see no change. Returns whether a
  /// further value has to be kept for it.
  bool keep_one_for_host(const Values& fixed) {
    for (const Advised& kernel : kernels_) {
      const Values written = written_for(kernel, fixed);
      for (const ParameterFacts* each : edited_for(kernel, fixed)) {
        for (const HostCheck& check : each->host_checks) {
          if (is_disturbed(check, written, kernel.facts,
                           kernel.assignment.table->capture->launches) ||
              is_changed_by_others(check.at, kernel, fixed))
            return kept_.emplace(identity_of(*each), check.at).second;
        }
      }
    }
    return false;
  }

  double time_with(const Values& fixed) const {
    double sum = 0;
    for (const Advised& kernel : kernels_) {
      const Trial* best = kernel.best_with(fixed);
      sum += best == nullptr ? INFINITY
                             : std::max(kernel.facts.share, 1e-6) * best->time_ms.value_or(0) /
                                   kernel.usual_ms();
    }
    return sum;
  }

  /// The dearest kernel first, each proposes the values that it has tried.
  Values best_together() const {
    Values fixed = present_;
    double least = time_with(fixed);
    for (const Advised* kernel : order_) {
      const Values before = fixed;
      const double mark = least - (worth_a_change - 1) * kernel->facts.share;
      for (const Trial& trial : kernel->result.trials) {
        Values proposed = before;
        for (const ParameterFacts& each : kernel->facts.parameters) {
          if (fixed.contains(identity_of(each)) && !held_.contains(identity_of(each)) &&
              trial.config.contains(each.name))
            proposed[identity_of(each)] = trial.config.at(each.name);
        }
        if (const double time = proposed == before ? INFINITY : time_with(proposed);
            time < std::min(least, mark))
          std::tie(fixed, least) = std::tie(proposed, time);
      }
    }
    return fixed;
  }

  /// A launch through ktune would get another block where its grid grows too tall, but a program's
  /// own would fail. Returns what rules the configuration out, if anything does.
  std::string add_limits_of_grid(const Advised& kernel, const Values& config,
                                 std::vector<std::string>& scope) const {
    const Definition& definition = *kernel.assignment.table;
    const Problem problem = problem_for(definition, definition.capture->size.named);
    Shape shape;
    Shape present;
    lay_out(definition, config, problem, device_.limits, shape);
    lay_out(definition, kernel.usual(), problem, device_.limits, present);
    for (std::size_t axis = 1; axis < 3; ++axis) {
      const std::uint64_t most = device_.limits.max_grid[axis];
      if (shape.grid[axis] <= present.grid[axis] || most > INT32_MAX) continue;
      scope.push_back(fmt::format("{} <= {}", grid_names[axis], most));
      const double most_items = static_cast<double>(most) / static_cast<double>(shape.grid[axis]) *
                                static_cast<double>(definition.capture->size.range[axis]);
      for (const Values& launch : definition.capture->launches) {
        if (const auto items = launch.find(range_names[axis]);
            items != launch.end() && items->second.real() > most_items)
          return "another launch of the program would get too large a grid";
      }
    }
    return {};
  }

  /// Times it with care and probes it, as is done for a winner, and strikes it out if it fails.
  bool holds(Advised& kernel, const Values& config) {
    if (config == kernel.usual() || kernel.checked.contains(to_string(config))) return true;
    const DefinitionPtr& definition = kernel.assignment.table;
    TuneResult own = kernel.result;
    std::string fault;
    try {
      const std::unique_ptr<Tuning> tuning =
          start_tuning(services_, tuning_device_, definition, options_, Purpose::build);
      const Revisit revisit{
          .earlier = kernel.result, .imposed = config, .records = Revisit::Records::faults};
      if (config != own.best.config)
        tuning->tune(problem_for(*definition, definition->capture->size.named), own, &revisit);
      const std::vector<Quantity> quantities =
          quantities_of(tuning->defaults().builds().signature(), true);
      if (std::ranges::any_of(definition->capture->launches, [&](const Values& each) {
            return excludes(own.scope, quantities, each);
          }))
        fault = fmt::format("it suits only launches with {}, and the program has others",
                            join(own.scope, " and "));
      if (fault.empty()) fault = add_limits_of_grid(kernel, config, own.scope);
    } catch (const Error& error) {
      log(Level::info, error.what());
      fault = "it has failed a further check";
    }
    if (fault.empty()) {
      kernel.checked[to_string(config)] = {
          own.default_trial.time_ms.value_or(1) / own.best.time_ms.value_or(1), own.scope,
          own.best.metrics.shared_bytes.value_or(0)};
      return true;
    }
    Values code = config;
    if (std::ranges::any_of(config, [&](const auto& each) {
          return each.first != cache_config_name && each.second != kernel.usual().at(each.first);
        }))
      code.erase(std::string(cache_config_name));
    if (kernel.struck_out.empty())
      kernel.notes.push_back(fmt::format("{} is passed over, since {}", to_string(code), fault));
    kernel.struck_out.push_back(std::move(code));
    return false;
  }

  void note_shared_values(const Advised& kernel, const Values& fixed, Advice& advice) const {
    const Trial& free = *kernel.best_with({});
    const double free_gain = kernel.usual_ms() / free.time_ms.value_or(1);
    std::vector<std::string> values;
    std::string obstacle = "other kernels share that, and this is best for all together";
    for (const ParameterFacts& each : kernel.facts.parameters) {
      const auto value = fixed.find(identity_of(each));
      if (value == fixed.end() || value->second == free.config.at(each.name)) continue;
      values.push_back(fmt::format("{} at {}", each.title, free.config.at(each.name).text()));
      if (const auto user = held_.find(value->first); user != held_.end())
        obstacle = fmt::format(
            "{} at {} uses {} too, and has not been checked with that",
            user->second.kernel.empty() ? "the code" : user->second.kernel,
            file_and_line(user->second.at, source_folder(*kernel.assignment.table, kernel.facts)),
            each.title);
    }
    if (!values.empty() && free_gain >= advice.gain * worth_a_change)
      advice.notes.push_back(fmt::format("with {} for itself alone, it would gain {:.2f}x. But {}",
                                         join(values, " and "), free_gain, obstacle));
  }

  /// The usual one, unless another is worth the change or other kernels need it.
  static const Values& advised_config(const Advised& kernel, const Values& fixed) {
    const Values& config = kernel.best_with(fixed)->config;
    const bool is_needed =
        std::ranges::any_of(kernel.facts.parameters, [&](const ParameterFacts& each) {
          return fixed.contains(identity_of(each)) &&
                 config.at(each.name) != kernel.usual().at(each.name);
        });
    const auto found = kernel.checked.find(to_string(config));
    return found != kernel.checked.end() && (is_needed || found->second.gain >= worth_a_change)
               ? config
               : kernel.usual();
  }

  Advice advice_for(Advised& kernel, const Values& fixed) {
    Advice advice{kernel.facts.kernel, kernel.result.device, kernel.facts.share, 1,
                  advised_config(kernel, fixed)};
    if (advice.config != kernel.usual()) {
      const Advised::Checked& checked = kernel.checked.at(to_string(advice.config));
      advice.gain = checked.gain;
      advice.scope = checked.scope;
      for (const ParameterFacts* each : edited_for(kernel, fixed))
        add_host_scope(*each, written_for(kernel, fixed), advice.scope);
      add_changes(*kernel.assignment.table, kernel.facts, kernel.usual(), device_.limits,
                  std::bind_front(&Adviser::keeper_of, this), checked.shared_bytes, advice);
    }
    advice.notes.insert(advice.notes.end(), kernel.notes.begin(), kernel.notes.end());
    advice.notes.insert(advice.notes.end(), kernel.facts.notes.begin(), kernel.facts.notes.end());
    note_shared_values(kernel, fixed, advice);
    constexpr double unlike = 4;
    if (!advice.changes.empty() && kernel.facts.launch_ms > unlike * kernel.usual_ms())
      advice.notes.push_back(fmt::format(
          "a launch took {:.3g} ms in the program, and {:.3g} ms here, so its gain there may "
          "differ. The program may have had other data, a busy device, or memory on the host",
          kernel.facts.launch_ms, kernel.usual_ms()));
    return advice;
  }

  Services& services_;
  const TuneOptions& options_;
  std::vector<Advised> kernels_;
  std::vector<Advised*> order_;
  DeviceInfo device_;
  TuningDevice tuning_device_;
  Values present_;  ///< By identity: the values that several kernels have, or that are held.
  std::map<std::string, OtherUser> held_;    ///< With a user that has not been checked.
  std::map<std::string, ProgramLine> kept_;  ///< With the line that needs it, if one is known.
};

}  // namespace

void add_advice(Services& services, std::span<const Assignment> assignments,
                const TuneOptions& options, TuneReport& report) {
  std::map<const Destination*, std::vector<Advised>> by_device;
  std::set<const TuneResult*> taken;
  for (const Assignment& assignment : assignments) {
    const Definition& definition = *assignment.table;
    std::optional<ProgramFacts> facts = facts_of(definition);
    // With pins, the default is no longer what the program does.
    if (!facts || !definition.provenance.macros.empty() || !assignment.destination->device)
      continue;
    const auto result = std::ranges::find_if(report.results, [&](const TuneResult& each) {
      return each.source == definition.file && each.kernel == definition.name &&
             each.device == assignment.destination->device->id && taken.insert(&each).second;
    });
    if (result != report.results.end() && result->error.empty() && result->default_trial.time_ms)
      by_device[assignment.destination].push_back({assignment, std::move(*facts), *result});
  }
  for (auto& [destination, kernels] : by_device)
    Adviser(services, options, std::move(kernels)).run(report.advice);
}

}  // namespace ktune::detail
