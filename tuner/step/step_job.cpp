#include "tuner/step/step_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "compile/inputs.hpp"
#include "tuner/step/step_buffers.hpp"
#include "tuner/step/step_builds.hpp"
#include "tuner/step/step_quantities.hpp"

namespace ktune::detail {
namespace {

/// Whether the buffers that the step gives the launch are as long as the configuration needs.
bool has_room(const Definition& definition, const CallLaunch& launch, const Values& config,
              const Shape& shape) {
  const Bindings bindings(definition, config, launch.problem, shape);
  return std::ranges::all_of(launch.arguments, [&](const JobArgument& argument) {
    return argument.storage < 0 || argument.count_formula == nullptr ||
           bindings.count(*argument.count_formula) * argument.type.size <= argument.bytes;
  });
}

bool has_same_block(const Values& a, const Values& b) {
  return std::ranges::all_of(block_names, [&](std::string_view name) {
    return !a.contains(name) || !b.contains(name) || a.find(name)->second == b.find(name)->second;
  });
}

}  // namespace

StepJob::StepJob(const DefinitionPtr& step, std::deque<DefaultConfigs>& defaults, StepInput input,
                 const ListingOptions& listing)
    : defaults_(defaults), input_(std::move(input)) {
  Capture& capture = input_.capture;
  job_ = {.definition = step,
          .problem = step_problem(*step, capture.size),
          .storages = std::move(capture.storages),
          .links = std::move(capture.links),
          .origins = std::move(input_.origins),
          .variables = std::move(capture.variables),
          .cache_config = capture.cache_config,
          .is_bold = input_.is_bold,
          .step = this};
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    const KernelBuilds& builds = defaults[i].builds();
    job_.kernels.emplace_back(builds.definition(), builds.signature(), variable_prefix(*step, i));
  }
  for (const CapturedCall& call : capture.calls)
    calls_.push_back(call_launches(job_.kernels, call.launches));
  default_ = choose_default();
  numbers_ = step_numbers(job_, input_, calls_);
  for (const StepNumber& number : numbers_) {
    if (const auto size = std::ranges::find(step->rules.sizes, number.name);
        size != step->rules.sizes.end())
      job_.size_sources.push_back(
          {job_.arguments.size(), static_cast<std::size_t>(size - step->rules.sizes.begin())});
    signature_.parameters.push_back(number);
    job_.arguments.push_back({{.name = number.name, .value = number.value, .uses = number.uses},
                              number.type,
                              step->place});
  }
  std::ranges::move(step_buffers(job_, capture, calls_), std::back_inserter(job_.arguments));
  for (const std::string& storage : job_.storages)
    job_.data = hash_values(job_.data, hash_bytes(storage));
  job_.data = hash_values(job_.data, capture.expected);
  space_ = std::make_unique<StepSpace>(list_combinations(listing));
}

Values StepJob::choose_default() {
  const Definition& step = *job_.definition;
  std::vector<CapturedCall>& captured = input_.capture.calls;
  std::exception_ptr first_failure;
  for (std::size_t call = 0; call < calls_.size(); ++call) {
    Values config = captured[call].shared;
    try {
      for (const CallLaunch& launch : calls_[call]) {
        const Definition& kernel = *job_.kernels[launch.kernel].definition;
        const ChosenConfig chosen = defaults_[launch.kernel].choose(
            launch.problem, launch.own_shape(), shared_part(kernel, captured[call].shared));
        config.merge(own_part(step, kernel, *chosen.config));
      }
    } catch (const InputError&) {
      if (!first_failure) first_failure = std::current_exception();
      continue;
    }
    std::swap(calls_[call], calls_.front());
    std::swap(captured[call], captured.front());
    for (std::uint32_t kernel = 0; kernel < job_.kernels.size(); ++kernel) {
      const Definition& own = *job_.kernels[kernel].definition;
      const auto launches_it = std::ranges::find_if(calls_, [&](const CallLaunches& each) {
        return first_launch_of(each, kernel) != nullptr;
      });
      const CallLaunch* launch =
          launches_it == calls_.end() ? nullptr : first_launch_of(*launches_it, kernel);
      dimensions_.push_back(dimensions_of(own, launch == nullptr ? Problem() : launch->problem));
      config.merge(own_part(step, own, defaults_[kernel].preferred(dimensions_.back())));
    }
    return config;
  }
  std::rethrow_exception(first_failure);
}

std::vector<Values> StepJob::own_configs(std::size_t call, std::uint32_t kernel,
                                         const ListingOptions& options) {
  const Definition& step = *job_.definition;
  const Definition& definition = *job_.kernels[kernel].definition;
  const CallLaunch* first = first_launch_of(calls_[call], kernel);
  if (first == nullptr) return {};
  const Values pins = shared_part(definition, input_.capture.calls[call].shared);
  const Space& usual = defaults_[kernel].space(dimensions_[kernel], first->fixed.has_value());
  // Another kernel's source may have given a parameter a value that this one does not list.
  const bool is_listed = std::ranges::all_of(
      pins, [&](const auto& pin) { return usual.offers(pin.first, pin.second); });
  const auto [listing, is_new] = listings_.try_emplace(
      encode(kernel, first->problem.to_size(definition.rules), is_listed ? Values() : pins));
  if (is_new) {
    const Space& space =
        is_listed ? usual
                  : defaults_[kernel].space(dimensions_[kernel], first->fixed.has_value(), pins);
    listing->second = space.list(first->problem, options);
  }
  is_sampled_ = is_sampled_ || listing->second.sampled();

  const Values usual_config = kernel_config(step, definition, default_);
  std::vector<Values> found;
  for (std::size_t i = 0; i < listing->second.count; ++i) {
    const Values config = listing->second.config(i);
    const auto suits = [&](const CallLaunch& launch) {
      Shape shape;
      return launch.kernel != kernel ||
             (!lay_out(definition, config, launch.problem, defaults_[kernel].builds().limits(),
                       shape, launch.own_shape()) &&
              has_room(definition, launch, config, shape));
    };
    if (has_all_of(config, pins) && (!first->fixed || has_same_block(config, usual_config)) &&
        std::ranges::all_of(calls_[call], suits))
      found.push_back(own_part(step, definition, config));
  }
  return found;
}

std::vector<StepSpace::Combination> StepJob::list_combinations(const ListingOptions& options) {
  const Definition& step = *job_.definition;
  std::vector<StepSpace::Combination> combinations;
  for (std::size_t call = 0; call < calls_.size(); ++call) {
    StepSpace::Combination made{input_.capture.calls[call].shared,
                                input_.capture.calls[call].shared};
    for (std::uint32_t kernel = 0; kernel < job_.kernels.size(); ++kernel) {
      const Definition& definition = *job_.kernels[kernel].definition;
      std::vector<Values> own = own_configs(call, kernel, options);
      Values base = own_part(step, definition, kernel_config(step, definition, default_));
      const auto distance = [&](const Values& other) {
        return std::ranges::count_if(other, [&](const auto& each) {
          return !base.contains(each.first) || base.at(each.first) != each.second;
        });
      };
      if (call > 0 && !own.empty()) base = Values(*std::ranges::min_element(own, {}, distance));
      std::erase_if(own, [&](const Values& other) {
        return distance(other) == 0 || other.size() != base.size();
      });
      own.insert(own.begin(), base);
      made.base.merge(base);
      if (own.size() > 1) made.own.push_back(std::make_shared<const ConfigList>(list_of(own)));
    }
    combinations.push_back(std::move(made));
  }
  listings_.clear();
  return combinations;
}

std::vector<std::string> StepJob::idle_parameters() const {
  const auto digest_of_call = [](const CapturedCall& call) {
    Writer writer;
    for (const CapturedLaunch& launch : call.launches) {
      writer(launch.kernel, launch.size, launch.shared_bytes, launch.cluster, launch.grid,
             launch.block);
      for (const CapturedArgument& each : launch.arguments)
        writer(each.value, each.storage, each.offset, each.bytes);
    }
    return hash_bytes(writer.take());
  };
  std::vector<std::string> idle;
  for (const Choice& choice : job_.definition->options.tune) {
    const auto has_it = [&](const JobKernel& kernel) {
      return std::ranges::count(kernel.definition->options.tune, choice.name, &Choice::name) != 0;
    };
    if (std::ranges::any_of(job_.kernels, has_it)) continue;
    std::map<std::string, std::set<Digest>> by_others;
    for (const CapturedCall& call : input_.capture.calls) {
      Values others = call.shared;
      others.erase(choice.name);
      by_others[encode(others)].insert(digest_of_call(call));
    }
    if (by_others.size() < input_.capture.calls.size() &&
        std::ranges::all_of(by_others, [](const auto& each) { return each.second.size() == 1; }))
      idle.push_back(choice.name);
  }
  return idle;
}

const CallLaunches& StepJob::call_for(const Values& shared,
                                      std::span<const BoundArgument> arguments) const {
  std::vector<CapturedArgument> given = input_.capture.arguments;
  Writer key;
  bool is_as_tuned = true;
  for (std::size_t i = 0; i < numbers_.size() && numbers_[i].argument >= 0; ++i) {
    is_as_tuned = is_as_tuned && arguments[i].value == numbers_[i].value;
    key(given[numbers_[i].argument].value = arguments[i].value);
  }
  const std::vector<CapturedCall>& captured = input_.capture.calls;
  if (is_as_tuned)
    return calls_.at(std::ranges::find(captured, shared, &CapturedCall::shared) - captured.begin());
  key(shared);
  const std::string text = key.take();
  const std::scoped_lock lock(mutex_);
  if (const auto known = retraced_.find(text); known != retraced_.end()) return known->second;
  try {
    return retraced_[text] = call_launches(job_.kernels, input_.retrace(shared, given));
  } catch (const std::exception& error) {
    throw InputError(error.what());  // A step's function may refuse these numbers in any way.
  }
}

JobLaunch StepJob::shaped(const CallLaunch& launch, const Values& whole) const {
  const Definition& step = *job_.definition;
  const Definition& definition = *job_.kernels[launch.kernel].definition;
  DefaultConfigs& defaults = defaults_[launch.kernel];
  JobLaunch made{{launch.kernel},
                 kernel_config(step, definition, whole),
                 launch.problem,
                 launch.problem.range.value_or(Range())};
  if (own_part(step, definition, made.config) ==
      own_part(step, definition, kernel_config(step, definition, default_))) {
    // As in an untuned step, a launch that the first one's block does not suit gets another.
    std::optional<Misfit> misfit =
        lay_out(definition, made.config, launch.problem, defaults.builds().limits(), made.shape,
                launch.own_shape());
    if (!misfit &&
        tuned_macros(definition, made.config, made.shape) == defaults.builds().first().macros)
      misfit = check_source(made.shape, defaults.builds().signature());
    if (misfit) {
      const std::scoped_lock lock(mutex_);
      made.config = *defaults
                         .choose(launch.problem, launch.own_shape(),
                                 shared_part(definition, shared_config(whole)))
                         .config;
    }
  }
  if (const auto misfit = lay_out(definition, made.config, launch.problem,
                                  defaults.builds().limits(), made.shape, launch.own_shape()))
    throw InputError(fmt::format("{}: {}", definition.name, misfit->explain(made.shape)));
  if (!has_room(definition, launch, made.config, made.shape))
    throw InputError(fmt::format("{}: its `count` asks for a longer buffer than the step gives it",
                                 definition.name));
  made.shape.shared_bytes = std::max(made.shape.shared_bytes, launch.problem.shared_bytes);
  made.binary.macros = tuned_macros(definition, made.config, made.shape);
  return made;
}

std::vector<JobLaunch> StepJob::launches(const Values& config,
                                         std::vector<BoundArgument>& arguments,
                                         const SettleLaunch& settle) const {
  std::vector<JobLaunch> made;
  for (const CallLaunch& launch : call_for(shared_config(config), arguments)) {
    JobLaunch own = shaped(launch, config);
    if (own.shape.grid.total() == 0) continue;
    if (settle) settle(own);
    const JobKernel& kernel = job_.kernels[launch.kernel];
    own.arguments = bind_arguments(*kernel.definition, launch.arguments, {own.config, own.shape},
                                   launch.problem);
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      if (numbers_[i].argument < 0 && numbers_[i].kernel == launch.kernel &&
          arguments[i].value != numbers_[i].value)
        own.arguments[numbers_[i].parameter].value = arguments[i].value;
    }
    add_descriptors(kernel, own);
    made.push_back(std::move(own));
  }
  if (made.empty()) throw InputError(job_.definition->label() + " launches nothing");
  set_lengths(arguments, made);
  return made;
}

std::vector<std::string> StepJob::held(const RunnableConfig& runnable,
                                       std::span<const AgreedLaunches> agreed) const {
  return HeldLaunches{job_, input_.capture, runnable, agreed}.scope();
}

}  // namespace ktune::detail
