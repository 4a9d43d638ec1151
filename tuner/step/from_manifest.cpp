#include "tuner/step/from_manifest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "tuner/step/step_builds.hpp"

namespace ktune::detail {
namespace {

/// A signature with a parameter for each of the step's buffers, which has the type of the kernels'
/// parameters that it is bound to, and all their uses.
Signature signature_of_buffers(const Definition& step, std::deque<DefaultConfigs>& defaults) {
  Signature all;
  for (const ArgumentOptions& buffer : step.options.args) {
    Parameter own{.name = buffer.name,
                  .kind = Parameter::Kind::buffer,
                  .read_only = true,
                  .layout = UINT32_MAX,
                  .uses = 0};
    for (const std::uint32_t index : step.step->order) {
      const KernelBuilds& builds = defaults[index].builds();
      const Signature& signature = builds.signature();
      std::vector<FlatParameter> parameters = match_arguments(*builds.definition(), signature);
      std::ranges::move(match_element_parts(*builds.definition(), signature),
                        std::back_inserter(parameters));
      for (const FlatParameter& parameter : parameters) {
        if (parameter.kind != Parameter::Kind::buffer || parameter.same_as >= 0 ||
            buffer_named_by(*builds.definition(), parameter) != buffer.name)
          continue;
        if (own.spelling.empty() || own.type.size == 0) {
          own.spelling = parameter.spelling;
          own.type = parameter.type;
          own.layout = static_cast<std::uint32_t>(all.layouts.size()) + parameter.layout;
          const auto shift = static_cast<std::uint32_t>(all.layouts.size());
          for (Layout layout : signature.layouts) {
            layout.element += shift;
            for (Layout::Field& field : layout.fields) field.layout += shift;
            all.layouts.push_back(std::move(layout));
          }
          if (parameter.has_recipe) own.layout = UINT32_MAX;
        }
        own.read_only = own.read_only && parameter.read_only;
        own.uses |= parameter.uses;
      }
    }
    if (own.spelling.empty()) {
      throw InputError(fmt::format(
          R"({}: no kernel of the step has a parameter "{}", or says {{ buffer = "{}" }} of one)",
          buffer.place.empty() ? step.place : buffer.place, buffer.name, buffer.name));
    }
    all.parameters.push_back(std::move(own));
  }
  return all;
}

CapturedArgument captured_buffer(const Job& job, const JobArgument& argument, std::string name) {
  return {.kind = Parameter::Kind::buffer,
          .type = argument.type,
          .storage = argument.storage,
          .bytes = job.storages[argument.storage].size(),
          .name = std::move(name)};
}

}  // namespace

Problem problem_in_step(const Definition& kernel, const Values& sizes, const Values& shared) {
  const Rules& rules = kernel.rules;
  if (rules.range.empty() && rules.grid.empty() && !is_plain(kernel.language))
    throw InputError(
        fmt::format("{}: {} needs a `range` to be launched in a step", kernel.place, kernel.name));
  Values named = sizes;
  std::erase_if(named, [&](const auto& size) { return !contains(rules.sizes, size.first); });
  if (!kernel.options.sizes.empty())
    named.insert(kernel.options.sizes.front().begin(), kernel.options.sizes.front().end());
  return problem_for(kernel, named, shared);
}

Capture step_arguments(const DefinitionPtr& step, std::deque<DefaultConfigs>& defaults,
                       const Values& sizes, const DeviceInfo& device, Filling filling,
                       bool& is_bold) {
  const Problem problem = step_problem(*step, {Range(), sizes});
  const std::vector<Values> shared = shared_configs(step, problem, most_shared_configs);
  const Signature buffers = signature_of_buffers(*step, defaults);
  Job all = job_from_manifest(
      step, buffers, problem,
      {shared.size(), [&](std::size_t i) { return ShapedConfig{shared[i]}; }}, device, filling);
  Capture capture;
  for (const auto& [name, value] : sizes)
    capture.arguments.push_back(
        {.type = type_of<std::int64_t>(), .value = to_bytes(value, Scalar::int64), .name = name});
  for (JobArgument& buffer : all.arguments) {
    if (buffer.storage >= 0) capture.arguments.push_back(captured_buffer(all, buffer, buffer.name));
    if (buffer.expected) capture.expected[buffer.name] = std::move(*buffer.expected);
  }
  is_bold = all.is_bold;
  if (!capture.expected.empty()) filling = Filling::plain;

  for (std::uint32_t index = 0; index < defaults.size(); ++index) {
    const KernelBuilds& builds = defaults[index].builds();
    const DefinitionPtr& kernel = builds.definition();
    const Problem own = problem_in_step(*kernel, sizes, shared.front());
    const Listing listing = defaults[index].space(dimensions_of(*kernel, own)).list(own);
    const auto config_at = [&](std::size_t i) {
      ShapedConfig made{i < listing.count ? listing.config(i)
                                          : defaults[index].preferred(dimensions_of(*kernel, own))};
      lay_out(*kernel, made.config, problem_in_step(*kernel, sizes, made.config), builds.limits(),
              made.shape);
      return made;
    };
    const std::size_t first = all.storages.size();
    Job job = job_from_manifest(kernel, builds.signature(), own,
                                {std::max<std::size_t>(listing.count, 1), config_at}, device,
                                filling, &all);
    is_bold = is_bold || job.is_bold;
    for (std::size_t i = 0; i < job.arguments.size(); ++i) {
      const JobArgument& argument = job.arguments[i];
      const bool is_flat = i < job.kernels.front().parameters.size();
      if (is_flat && (std::cmp_less(argument.storage, first) ||
                      job.kernels.front().parameters[i].same_as >= 0))
        continue;
      if (is_flat) {
        capture.arguments.push_back(
            captured_buffer(job, argument, prefix_of(*kernel) + argument.name));
      } else {
        capture.reached.push_back(
            {captured_buffer(job, argument, argument.name), argument.path, index, argument.layout});
      }
    }
    for (auto& [name, bytes] : job.variables)
      capture.variables.emplace(variable_prefix(*step, index) + name, std::move(bytes));
    all.storages = std::move(job.storages);
    std::ranges::move(job.links, std::back_inserter(all.links));
  }
  capture.storages = std::move(all.storages);
  capture.links = std::move(all.links);
  return capture;
}

}  // namespace ktune::detail
