#include "jit/step/step_tracer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/access.hpp"
#include "base/text.hpp"
#include "core/runtime/device/context.hpp"
#include "jit/arguments/outline.hpp"
#include "jit/launch/problem.hpp"
#include "jit/step/manifest_body.hpp"
#include "tuner/step/step_calls.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_step_arguments = 256;
constexpr std::size_t most_step_launches = 100000;

}  // namespace

const Argument* StepArguments::find(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? nullptr : &values[found - names.begin()];
}

StepTracer::StepTracer(DefinitionPtr step, StepBuilds builds, const Device* device)
    : step_(std::move(step)), device_(device), names_(step_->step->names) {
  for (const KernelBuilds* kernel : builds) {
    trees_.emplace_back(*kernel->definition(), kernel->signature(), device);
    size_sources_.push_back(detail::size_sources(*kernel->definition(), kernel->signature()));
  }
  if (!step_->step->has_function()) manifest_ = std::make_unique<const ManifestBody>(*this);
  while (!manifest_ && names_.size() < most_step_arguments)
    names_.push_back(fmt::format("#{}", names_.size() + 1));
}

StepTracer::~StepTracer() = default;

StepArguments StepTracer::named(Arguments given) const {
  StepArguments arguments;
  if (!manifest_) {
    // The function may keep only their addresses, which no launch could check.
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i].owner != nullptr && device_ != nullptr &&
          !share_context(*given[i].owner, *device_))
        throw InputError(fmt::format("{}: argument {} is on {}, and this step is on {}",
                                     step_->label(), i + 1, given[i].owner->id(), device_->id()));
    }
    if (given.size() > names_.size())
      throw InputError(
          fmt::format("{}: a step may have at most {} arguments", step_->label(), names_.size()));
    // In braces, the two iterators would themselves become Arguments.
    return {std::vector<Argument>(given.begin(), given.end()),
            {names_.begin(), names_.begin() + std::ssize(given)}};
  }
  if (given.size() > 1 || (given.size() == 1 && given[0].kind != Parameter::Kind::fields))
    throw InputError(step_->label() +
                     R"( takes its sizes and buffers by name, as Fields{{"n", n}, {"x", x}})");
  for (const Field& field : given.empty() ? std::span<const Field>() : fields_in(given[0])) {
    if (contains(arguments.names, field.name))
      throw InputError(fmt::format("{} was given \"{}\" twice", step_->label(), field.name));
    arguments.names.push_back(field.name);
    arguments.values.push_back(field.value);
  }
  manifest_->check_names(arguments);
  return arguments;
}

Problem StepTracer::problem_of(const StepArguments& arguments) const {
  Problem problem;
  const std::vector<std::string>& sizes = step_->rules.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Argument* given = arguments.find(sizes[i]);
    const std::optional<std::int64_t> value = given == nullptr ? std::nullopt : integer_in(*given);
    if (!value)
      throw InputError(
          fmt::format("{} needs its size {}, as an integer", step_->label(), sizes[i]));
    problem.sizes[i] = *value;
  }
  return problem;
}

std::vector<StepLaunch> StepTracer::trace(const Values& shared, const StepArguments& arguments,
                                          const AllocateWorkspace& allocate) const {
  StepCall call(*this, shared, allocate);
  if (!step_->step->body) {
    manifest_->launch(call, arguments);
  } else {
    auto launches = Access::make<Launches>(&call);
    step_->step->body(launches, arguments.values);
  }
  return std::move(call.launches);
}

Size StepTracer::size_of(const Problem& problem, std::span<const StepLaunch> launches) const {
  Size size{launches.empty() ? Range(0) : range_of(launches.front().shape),
            problem.to_size(step_->rules).named};
  if (manifest_ && !size.named.empty()) return {Range(), std::move(size.named)};
  std::vector<bool> is_seen(trees_.size(), manifest_ != nullptr);
  for (const StepLaunch& launch : launches) {
    const ArgumentTrees& own = trees_[launch.kernel];
    for (std::size_t i = 0; !is_seen[launch.kernel] && i < own.parameters().size() &&
                            size.named.size() < max_named_sizes;
         ++i) {
      const FlatParameter& parameter = own.parameters()[i];
      const std::optional<std::int64_t> value =
          is_steering(parameter) ? integer_in(launch.arguments.list[i]) : std::nullopt;
      if (value &&
          size.named.try_emplace(std::string(parameter.own_name()), *value).first->second !=
              Value(*value))
        size.named.emplace(prefix_of(own.definition()) + parameter.name, *value);
    }
    is_seen[launch.kernel] = true;
  }
  return size;
}

std::uint32_t StepTracer::kernel_named(std::string_view name) const {
  const Definition& step = *step_;
  const auto found = std::ranges::find_if(
      step.kernels, [&](const DefinitionPtr& each) { return each->name == name; });
  if (found != step.kernels.end()) return static_cast<std::uint32_t>(found - step.kernels.begin());
  std::vector<std::string> names;
  names.reserve(step.kernels.size());
  for (const DefinitionPtr& kernel : step.kernels) names.push_back(kernel->name);
  throw InputError(
      fmt::format("{} has no kernel \"{}\"{}", step.label(), name, suggest(name, names)));
}

void* StepCall::workspace(std::uint64_t count, std::uint64_t element_bytes) {
  const std::size_t ordinal = workspaces_++;
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes) || bytes >> made_up_length_bits != 0 ||
      ordinal >= most_step_arguments * 16) {
    throw InputError(fmt::format("{}: its workspace {}, of {} elements, is beyond any device",
                                 tracer_.definition()->label(), ordinal + 1, count));
  }
  return bytes == 0 ? nullptr : allocate_(ordinal, bytes);
}

StepLaunch& StepCall::add(std::uint32_t kernel, const Launch& shape, FlatArguments arguments,
                          const Problem* sizes) {
  const Definition& step = *tracer_.definition();
  if (shape.stream != nullptr)
    throw InputError(
        step.label() +
        ": a step's launches are all on one stream, so give that to the step, with on()");
  if (launches.size() == most_step_launches)
    throw InputError(
        fmt::format("{}: a step may have at most {} launches", step.label(), most_step_launches));
  Problem problem = detail::problem_of(tracer_.trees(kernel).definition(), shape);
  if (sizes != nullptr) {
    problem.sizes = sizes->sizes;
  } else {
    read_sizes(tracer_.size_sources(kernel), arguments.list, problem);
  }
  return launches.emplace_back(StepLaunch{kernel, shape, problem, std::move(arguments)});
}

}  // namespace ktune::detail
