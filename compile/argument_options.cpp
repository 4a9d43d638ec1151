#include "compile/argument_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Describes = FlatParameter::Describes;

/// What the entry should have been, or null if it suits.
const char* what_it_takes(const ArgumentOptions& options, const FlatParameter& parameter) {
  const bool has_recipe = options.tensor_map || options.texture;
  const bool as_buffer = !options.count.empty() || options.null || options.fill_min ||
                         !options.fill_file.empty() || !options.buffer.empty() || has_recipe;
  const bool in_t1 = options.position.has_value();
  if (parameter.describes == Describes::texture)
    return options.texture
               ? nullptr
               : R"(a `texture`, such as { texture = { shape = ["n"], type = "float" } })";
  if (parameter.describes != Describes::nothing) {
    return options.tensor_map ||
                   (options.null && parameter.describes == Describes::tensor_map_address)
               ? nullptr
               : "a `tensor_map`, with a `shape` and a `box`";
  }
  if (has_recipe) return "no `tensor_map` or `texture`";
  // Bare bytes in a file may stand for any type.
  const std::optional<Type> named = type_named(options.type);
  if (named && (!options.raw_files || named->size != 1) && size_of(parameter.type.scalar) > 1 &&
      named->scalar != parameter.type.scalar)
    return in_t1 ? "no other Type" : "no other `type`";
  if (parameter.kind == Parameter::Kind::value && (as_buffer || !options.local.empty())) {
    if (in_t1) return "the MemoryType Scalar";
    return parameter.type.scalar != Scalar::other ? "a value, such as 1 or \"n\""
                                                  : "its fields. Where those have the names of a "
                                                    "buffer's keys, write { fields = { ... } }";
  }
  if (parameter.kind == Parameter::Kind::buffer &&
      (!options.value.empty() || !options.local.empty()))
    return in_t1 ? "the MemoryType Vector" : "a table, such as { count = \"n\" }";
  if (parameter.kind == Parameter::Kind::local && (as_buffer || !options.value.empty()))
    return in_t1 ? "the MemoryType Local" : "a table, such as { local = \"block_size_x\" }";
  return nullptr;
}

class ArgumentMatcher {
 public:
  ArgumentMatcher(const Definition& definition, const Signature& signature)
      : flat(flat_parameters(signature)), definition_(definition), signature_(signature) {
    const std::vector<ArgumentOptions>& entries = definition.options.args;
    for (std::size_t i = 0; i < entries.size(); ++i)
      at_entry(entries[i], [&] { match(static_cast<int>(i)); });
    for (FlatParameter& parameter : flat) {
      if (parameter.listed >= 0) at_entry(entries[parameter.listed], [&] { connect(parameter); });
    }
  }

  std::vector<FlatParameter> flat;
  std::vector<ArgumentPart> element_parts;

 private:
  template <class Action>
  void at_entry(const ArgumentOptions& options, const Action& action) const {
    try {
      action();
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "{}: {}", options.place.empty() ? definition_.place : options.place, error.what()));
    }
  }

  ArgumentPart part_for(const ArgumentOptions& options) const {
    const std::vector<Parameter>& parameters = signature_.parameters;
    if (options.position) {
      if (*options.position < parameters.size()) return {flat[*options.position]};
      throw InputError(fmt::format("{} has only {} parameters, so none is left for {}",
                                   definition_.name, parameters.size(), options.name));
    }
    const std::size_t index = root_of(options);
    if (index < parameters.size())
      return follow_path(signature_, flat[index], index,
                         std::string_view(options.name).substr(parameters[index].name.size()));
    std::vector<std::string> names;
    for (const Parameter& each : parameters) add_once(names, each.name);
    const std::string root = options.name.substr(0, options.name.find_first_of(".["));
    throw InputError(
        fmt::format("{} has no parameter \"{}\"{}", definition_.name, root, suggest(root, names)));
  }

  std::size_t root_of(const ArgumentOptions& options) const {
    const std::vector<Parameter>& parameters = signature_.parameters;
    const std::string root = options.name.substr(0, options.name.find_first_of(".["));
    return options.position.value_or(std::ranges::find(parameters, root, &Parameter::name) -
                                     parameters.begin());
  }

  void match(int listed) {
    const ArgumentOptions& options = definition_.options.args[listed];
    // T1 files list a __constant__ variable as an argument too, whether the kernel takes it or not.
    const std::vector<ArgumentOptions>& variables = definition_.options.variables;
    if (options.position >= signature_.parameters.size() &&
        std::ranges::find(variables, options.name, &ArgumentOptions::name) != variables.end())
      return;
    ArgumentPart part = part_for(options);
    if (const char* needs = what_it_takes(options, part)) {
      throw InputError(fmt::format("the parameter {} has type {}, so it takes {}", part.name,
                                   part.spelling, needs));
    }
    part.listed = listed;
    if (!part.buffer.empty()) return element_parts.push_back(std::move(part));
    const auto known = part.place.holder < 0
                           ? flat.begin() + static_cast<std::ptrdiff_t>(root_of(options))
                           : std::ranges::find_if(
                                 flat,
                                 [&](const FlatParameter& field) {
                                   return field.place == part.place && field.type == part.type &&
                                          field.kind == part.kind;
                                 });
    (known != flat.end() ? *known : flat.emplace_back(part)).listed = listed;
  }

  /// Finds the argument that its `buffer` names, and the elements that its recipe describes.
  void connect(FlatParameter& parameter) {
    const ArgumentOptions& options = definition_.options.args[parameter.listed];
    std::vector<std::string> buffers;
    for (std::size_t i = 0; !options.buffer.empty() && i < flat.size(); ++i) {
      const FlatParameter& other = flat[i];
      if (other.kind != Parameter::Kind::buffer || &other == &parameter) continue;
      buffers.push_back(other.name);
      const bool names_another =
          other.listed >= 0 && !definition_.options.args[other.listed].buffer.empty();
      if (other.name == options.buffer && (!names_another || other.describes == Describes::nothing))
        parameter.same_as = static_cast<int>(i);
    }
    parameter.has_recipe = options.tensor_map || options.texture;
    if (!parameter.has_recipe) return;
    parameter.read_only = options.texture.has_value();
    parameter.uses = parameter.read_only ? Parameter::reads : Parameter::reads | Parameter::writes;
    parameter.type = type_named(options.type)
                         .value_or(parameter.same_as < 0 ? Type() : flat[parameter.same_as].type);
    if (parameter.same_as >= 0) flat[parameter.same_as].uses |= parameter.uses;
    if (parameter.type.size != 0) return;
    throw InputError(
        fmt::format("{} needs the `type` of its elements{}", parameter.name,
                    options.buffer.empty() || parameter.same_as >= 0
                        ? ""
                        : fmt::format(", since no argument is called \"{}\"{}", options.buffer,
                                      suggest_nearest(options.buffer, buffers))));
  }

  const Definition& definition_;
  const Signature& signature_;
};

}  // namespace

std::vector<FlatParameter> match_arguments(const Definition& definition,
                                           const Signature& signature) {
  return ArgumentMatcher(definition, signature).flat;
}

std::vector<ArgumentPart> match_element_parts(const Definition& definition,
                                              const Signature& signature) {
  return ArgumentMatcher(definition, signature).element_parts;
}

}  // namespace ktune::detail
