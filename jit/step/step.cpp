// The public classes of <ktune/step.hpp>.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "base/access.hpp"
#include "base/text.hpp"
#include "core/work/manifest/manifest.hpp"
#include "jit/arguments/arguments.hpp"
#include "jit/step/step_state.hpp"

namespace ktune {

using namespace detail;

namespace {

[[noreturn]] void refuse_step_argument(std::size_t index, const std::string& wanted,
                                       const std::string& given) {
  throw InputError(
      fmt::format("argument {} of a step has type {}, but was given {}", index + 1, wanted, given));
}

}  // namespace

void detail::take_step_value(const Argument& given, std::size_t index, Type wanted, void* to) {
  // As in a call of the function itself, any number may become a real one.
  if (is_floating(wanted.scalar) && given.kind == Parameter::Kind::value &&
      given.type.size == size_of(given.type.scalar) && given.type.size != 0)
    return write_number(static_cast<char*>(to), wanted.scalar,
                        read_number(static_cast<const char*>(given.data), given.type.scalar));
  std::uint64_t converted = 0;
  std::string fault;
  const void* value =
      adapt_argument(false, Parameter::Kind::value, wanted, given, nullptr, converted, fault);
  if (value == nullptr) refuse_step_argument(index, describe(wanted), fault);
  std::memcpy(to, value, wanted.size);
}

View<std::byte> detail::take_step_buffer(const Argument& given, std::size_t index, Type element) {
  std::uint64_t unused = 0;
  std::string fault;
  if (adapt_argument(false, Parameter::Kind::buffer, element, given, nullptr, unused, fault) ==
      nullptr)
    refuse_step_argument(index, "a buffer of " + describe(element), fault);
  return {given.data, given.bytes};
}

void detail::check_step_arguments(std::size_t given, std::size_t wanted) {
  if (given != wanted)
    throw InputError(fmt::format("a step takes {} arguments, but was given {}", wanted, given));
}

const Values& Launches::config() const { return state_->shared(); }

std::int64_t Launches::operator[](std::string_view parameter) const {
  const Definition& step = *state_->tracer().definition();
  std::vector<std::string> names;
  for (const Values* values : {&state_->shared(), &step.options.defines, &step.variant}) {
    if (const auto found = values->find(parameter); found != values->end())
      return found->second.integer();
    for (const auto& [name, value] : *values) names.push_back(name);
  }
  throw InputError(fmt::format("{} has no parameter \"{}\"{}", step.label(), parameter,
                               suggest(parameter, names)));
}

void* Launches::workspace(std::size_t count, Type element) {
  return state_->workspace(count, std::max(element.size, 1U));
}

void Launches::launch_with(std::string_view kernel, const Launch& shape, Arguments arguments) {
  const std::uint32_t index = state_->tracer().kernel_named(kernel);
  state_->add(index, shape, state_->tracer().trees(index).copy(arguments));
}

const Signature& Launches::signature(std::string_view kernel) const {
  return state_->tracer().trees(state_->tracer().kernel_named(kernel)).signature();
}

Step Step::from_file(const fs::path& path, std::string_view name) {
  const fs::path file = fs::is_directory(path) ? path / manifest_name : path;
  const std::shared_ptr<const Manifest> manifest = load_manifest(file);
  if (!manifest) throw InputError(fmt::format("cannot read {}: no such file", file.string()));
  return Step(define(manifest->read_step(manifest->step_named(name))));
}

Step Step::from_body(const std::string& name, const std::vector<Kernel>& kernels,
                     StepOptions options, StepBody body) {
  static std::atomic<std::uint64_t> functions{0};
  if (trim(name).empty()) throw InputError("a step's name cannot be empty");
  StepSpec step{.names = options.names,
                .version = options.version,
                .body = std::move(body),
                .body_number = ++functions};
  for (const Kernel& kernel : kernels) step.kernels.push_back(*Access::state(kernel));
  KernelOptions own{.tune = std::move(options.tune),
                    .defaults = std::move(options.defaults),
                    .where = std::move(options.where),
                    .args = std::move(options.buffers)};
  for (const ArgumentOptions& buffer : own.args) {
    if (!contains(options.names, buffer.name))
      throw InputError(fmt::format("the step {} has no argument \"{}\"{}", name, buffer.name,
                                   suggest(buffer.name, options.names)));
  }
  // The arguments that its constraints name are its sizes.
  for (const std::string& argument : options.names) {
    if (std::ranges::any_of(
            own.where, [&](const Formula& formula) { return has_word(formula.text, argument); }))
      own.args.push_back({.name = argument, .value = Formula(argument)});
  }
  own.place = "the step " + name;
  return Step(define(step_spec(name, std::move(own), std::move(step))));
}

Step Step::with(const Values& macros) const {
  for (const auto& [macro, value] : macros) {
    if (const std::string hint = misspelling_of(macro, state_->kernels); !hint.empty())
      throw InputError(
          fmt::format("{} has no variant or parameter \"{}\"{}", state_->label(), macro, hint));
  }
  KernelSpec spec = *state_;
  narrow_step(spec, macros);
  return Step(define(std::move(spec)));
}

Step Step::with(Precision precision) const {
  KernelSpec spec = *state_;
  narrow_step(spec, {}, precision);
  return Step(define(std::move(spec)));
}

const std::string& Step::name() const { return state_->name; }

std::vector<Kernel> Step::kernels() const {
  std::vector<Kernel> kernels;
  kernels.reserve(state_->kernels.size());
  for (const DefinitionPtr& kernel : state_->kernels)
    kernels.push_back(Access::make<Kernel>(kernel));
  return kernels;
}

void StepFunction::launch_with(Arguments arguments) const { state_->launch(arguments, stream_); }

TuneResult StepFunction::tune_with(const TuneOptions& options, Arguments arguments) const {
  return state_->tune(options, arguments, stream_);
}

StepPlan StepFunction::plan_with(Arguments arguments) const {
  return Access::make<StepPlan>(std::make_shared<StepPlanState>(state_, arguments)).on(stream_);
}

Function StepFunction::function(std::string_view kernel) const {
  return Access::make<Function>(state_->function(state_->tracer().kernel_named(kernel)));
}

const Device& StepFunction::device() const { return state_->device(); }

const Values& StepPlan::config() const { return state_->choice().config; }
bool StepPlan::tuned() const { return state_->choice().tuned; }
bool StepPlan::is_graph() const { return state_->is_graph(); }
void StepPlan::launch() const { state_->launch(stream_); }

double StepPlan::time() const {
  const Stream stream(state_->device(), stream_);
  const Event start(stream);
  launch();
  return Event(stream).milliseconds_since(start);
}

}  // namespace ktune
