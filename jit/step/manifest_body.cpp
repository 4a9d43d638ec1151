#include "jit/step/manifest_body.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "jit/arguments/arguments.hpp"
#include "tuner/job/arguments.hpp"
#include "tuner/step/from_manifest.hpp"

namespace ktune::detail {

namespace {

struct FirstUse {
  std::string name;
  Scalar scalar = Scalar::other;
};

void check_same_type(const Definition& step, const ArgumentOptions& buffer, const std::string& name,
                     const FlatParameter& parameter, FirstUse& first) {
  const Scalar scalar = parameter.type.scalar;
  if (scalar == Scalar::other || size_of(scalar) == 1) return;
  if (first.name.empty()) first = {name, scalar};
  if (first.scalar == scalar ||
      (is_integer(scalar) && is_integer(first.scalar) && size_of(scalar) == size_of(first.scalar)))
    return;
  throw InputError(fmt::format("{}: the buffer \"{}\" holds {} for {}, but {} for {}",
                               buffer.place.empty() ? step.place : buffer.place, buffer.name,
                               describe(Type{first.scalar, size_of(first.scalar)}), first.name,
                               describe(Type{scalar, size_of(scalar)}), name));
}

}  // namespace

ManifestBody::ManifestBody(const StepTracer& tracer)
    : tracer_(tracer), step_(*tracer.definition()), names_(step_.rules.sizes) {
  const std::vector<ArgumentOptions>& buffers = step_.options.args;
  std::vector<FirstUse> first_uses(buffers.size());
  for (const ArgumentOptions& buffer : buffers) names_.push_back(buffer.name);
  for (std::size_t kernel = 0; kernel < step_.kernels.size(); ++kernel) {
    const ArgumentTrees& trees = tracer.trees(kernel);
    const Definition& definition = trees.definition();
    std::vector<Origin>& origins = origins_.emplace_back();
    for (const FlatParameter& parameter : trees.parameters()) {
      Origin& origin = origins.emplace_back(Origin{prefix_of(definition) + parameter.name});
      const auto buffer = std::ranges::find(buffers, buffer_named_by(definition, parameter),
                                            &ArgumentOptions::name);
      if (parameter.kind == Parameter::Kind::buffer && parameter.same_as < 0 &&
          buffer != buffers.end())
        origin.buffer = static_cast<int>(buffer - buffers.begin());
      origin.takes_bare_name =
          !contains(step_.rules.sizes, parameter.name) &&
          std::ranges::count(buffers, parameter.name, &ArgumentOptions::name) == 0;
      names_.push_back(origin.qualified);
      add_once(names_, parameter.name);
      if (parameter.is_one_number()) add_once(names_, std::string(parameter.own_name()));
      if (origin.buffer >= 0 && buffer->type.empty())
        check_same_type(step_, *buffer, origin.qualified, parameter, first_uses[origin.buffer]);
    }
  }
}

void ManifestBody::check_names(const StepArguments& arguments) const {
  for (const std::string_view name : arguments.names) {
    if (!contains(names_, name))
      throw InputError(fmt::format("{} has no size, buffer or argument \"{}\"{}", step_.label(),
                                   name, suggest_nearest(name, names_)));
  }
}

Argument ManifestBody::buffer_for(Given& given, std::size_t buffer,
                                  const FlatParameter& parameter) const {
  std::optional<Argument>& known = given.buffers[buffer];
  if (known) return *known;
  const ArgumentOptions& options = step_.options.args[buffer];
  const std::optional<Expression>& formula = step_.rules.args[buffer].count;
  const std::uint64_t count =
      formula ? Bindings(step_, given.call.shared(), given.problem).count(*formula) : 0;
  const std::uint64_t each = type_named(options.type).value_or(parameter.type).size;
  const Argument* own = given.arguments.find(options.name);
  const bool is_workspace = step_.step->is_workspace(options);
  if (own == nullptr && options.null) return known.emplace(nullptr);
  if (own == nullptr && is_workspace)
    return known.emplace(View<std::byte>{given.call.workspace(count, each), count * each});
  if (own == nullptr) {
    throw InputError(
        fmt::format("{} needs its buffer \"{}\". It makes only those that have `compare = "
                    "\"none\"` and no `fill`",
                    step_.label(), options.name));
  }
  Argument& given_buffer = known.emplace(*own);
  // The launch says what is wrong with another type.
  const bool has_other_type = own->type.size > 1 && own->type.scalar != parameter.type.scalar &&
                              own->type.scalar != Scalar::other &&
                              parameter.type.scalar != Scalar::other && parameter.type.size > 1;
  if (!formula || own->kind != Parameter::Kind::buffer || each == 0 ||
      (has_other_type && own->bytes / each < count && own->bytes / own->type.size >= count))
    return given_buffer;
  if (own->bytes / each < count) {
    throw InputError(fmt::format(
        R"({}: the buffer "{}" has {} elements, but this step needs {} (count = "{}", {}))",
        step_.label(), options.name, own->bytes / each, count, formula->text(), formula->place()));
  }
  given_buffer.bytes = count * each;
  return given_buffer;
}

void ManifestBody::launch(Given& given, std::uint32_t kernel) const {
  const ArgumentTrees& trees = tracer_.trees(kernel);
  const Definition& definition = trees.definition();
  const Problem problem = problem_in_step(definition, given.sizes, given.call.shared());
  const Bindings bindings(definition, given.call.shared(), problem);
  const std::vector<FlatParameter>& parameters = trees.parameters();
  FlatArguments flat = trees.blank();
  std::vector<std::size_t> formulas;
  std::vector<bool> is_given(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const FlatParameter& parameter = parameters[i];
    const Origin& origin = origins_[kernel][i];
    const Argument* own = given.arguments.find(origin.qualified);
    if (own == nullptr && origin.takes_bare_name) own = given.arguments.find(parameter.name);
    if (own == nullptr && parameter.is_one_number() &&
        !contains(step_.rules.sizes, parameter.own_name()))
      own = given.arguments.find(parameter.own_name());
    const ArgumentRule none;
    const std::optional<Expression>& formula =
        (parameter.listed < 0 ? none : definition.rules.args[parameter.listed]).value;
    is_given[i] =
        own != nullptr || (parameter.place.holder >= 0 && is_given[parameter.place.holder]);
    if (own != nullptr) {
      trees.set(flat, i, *own);
    } else if (is_given[i] || parameter.has_fields || parameter.kind == Parameter::Kind::local ||
               is_given_in_parts(parameters, i) ||
               (parameter.listed >= 0 && definition.options.args[parameter.listed].null)) {
      continue;
    } else if (parameter.same_as >= 0) {
      if (parameter.has_recipe) trees.set(flat, i, nullptr);
    } else if (origin.buffer >= 0) {
      trees.set(flat, i, buffer_for(given, origin.buffer, parameter));
    } else if (formula && depends_on_configuration(definition, formula->names())) {
      formulas.push_back(i);
    } else if (const Value* size = bindings.find(parameter.own_name());
               parameter.kind == Parameter::Kind::value &&
               (formula || size != nullptr || given.sizes.contains(parameter.own_name()))) {
      set_number(trees, flat, i,
                 formula           ? formula->evaluate(bindings)
                 : size != nullptr ? *size
                                   : given.sizes.find(parameter.own_name())->second);
    } else {
      throw InputError(
          fmt::format("{} needs \"{}\", which is neither given nor one of its `buffers`",
                      step_.label(), origin.qualified));
    }
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!is_given[i] && parameters[i].same_as >= 0 && !parameters[i].has_recipe)
      trees.set(flat, i, Argument(flat.list[parameters[i].same_as]));
  }
  trees.complete(flat);
  given.call.add(kernel, problem.range.value_or(Range()), std::move(flat), &problem).formulas =
      std::move(formulas);
}

void ManifestBody::launch(StepCall& call, const StepArguments& arguments) const {
  const Problem problem = tracer_.problem_of(arguments);
  Given given{call, arguments, problem, problem.to_size(step_.rules).named,
              std::vector<std::optional<Argument>>(step_.options.args.size())};
  for (const std::uint32_t kernel : step_.step->order) launch(given, kernel);
}

void set_number(const ArgumentTrees& trees, FlatArguments& arguments, std::size_t index,
                const Value& value) {
  const FlatParameter& parameter = trees.parameters()[index];
  std::string bytes;
  try {
    bytes = value_bytes(value, parameter.type);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: the argument {}: {}", trees.definition().label(),
                                 parameter.name, error.what()));
  }
  Argument number;
  number.type = parameter.type;
  number.data = bytes.data();
  trees.set(arguments, index, number);
}

}  // namespace ktune::detail
