#include "compile/argument_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

void check_suits(const ArgumentOptions& options, const Parameter& parameter,
                 const std::string& place) {
  const bool as_buffer =
      !options.count.empty() || options.null || options.fill_min || !options.fill_file.empty();
  const bool in_t1 = options.position.has_value();
  const char* needs = nullptr;
  if (parameter.kind == Parameter::Kind::value && (as_buffer || !options.local.empty())) {
    needs = in_t1 ? "the MemoryType Scalar" : "a value, such as 1 or \"n\"";
  } else if (parameter.kind == Parameter::Kind::buffer &&
             (!options.value.empty() || !options.local.empty())) {
    needs = in_t1 ? "the MemoryType Vector" : "a table, such as { count = \"n\" }";
  } else if (parameter.kind == Parameter::Kind::local && (as_buffer || !options.value.empty())) {
    needs = in_t1 ? "the MemoryType Local" : "a table, such as { local = \"block_size_x\" }";
  }
  // Bare bytes in a file may stand for any type.
  const std::optional<Type> named = type_named(options.type);
  if (named && (!options.raw_files || named->size != 1) && size_of(parameter.type.scalar) > 1 &&
      named->scalar != parameter.type.scalar) {
    needs = in_t1 ? "no other Type" : "no other `type`";
  }
  if (needs != nullptr) {
    throw InputError(fmt::format("{}: the parameter {} has type {}, so it takes {}", place,
                                 parameter.name, parameter.spelling, needs));
  }
}

}  // namespace

std::vector<int> match_arguments(const Definition& definition, const Signature& signature) {
  const std::vector<Parameter>& parameters = signature.parameters;
  std::vector<int> listed(parameters.size(), -1);
  for (std::size_t i = 0; i < definition.options.args.size(); ++i) {
    const ArgumentOptions& options = definition.options.args[i];
    const std::string& place = options.place.empty() ? definition.place : options.place;
    if (options.position && *options.position >= parameters.size()) {
      // T1 files list a __constant__ variable as an argument too, whether the kernel takes it or
      // not.
      const std::vector<ArgumentOptions>& variables = definition.options.variables;
      if (std::ranges::find(variables, options.name, &ArgumentOptions::name) != variables.end())
        continue;
      throw InputError(fmt::format("{}: {} has only {} parameters, so none is left for {}", place,
                                   definition.name, parameters.size(), options.name));
    }
    const auto parameter = options.position
                               ? parameters.begin() + *options.position
                               : std::ranges::find(parameters, options.name, &Parameter::name);
    if (parameter == parameters.end()) {
      std::vector<std::string> names;
      for (const Parameter& each : parameters) add_once(names, each.name);
      throw InputError(fmt::format("{}: {} has no parameter \"{}\"{}", place, definition.name,
                                   options.name, suggest(options.name, names)));
    }
    check_suits(options, *parameter, place);
    listed[parameter - parameters.begin()] = static_cast<int>(i);
  }
  return listed;
}

}  // namespace ktune::detail
