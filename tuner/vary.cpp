#include "tuner/vary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {
namespace {

bool has_default(const DefinitionPtr& definition) {
  try {
    return !Space(definition, dimensions_of(*definition, {}), {}).defaults(1).empty();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void check_varied(const std::vector<ProjectSource>& sources,
                  const std::vector<std::string>& names) {
  std::vector<std::string> parameters;
  for (const ProjectSource& source : sources) {
    if (!source.error.empty()) return;
    for (const DefinitionPtr& table : source.tables) {
      for (const Choice& choice : table->options.tune) add_once(parameters, choice.name);
    }
  }
  for (const std::string& name : names) {
    if (!contains(parameters, name)) {
      throw InputError(fmt::format("cannot vary \"{}\", which is no tuning parameter{}", name,
                                   suggest(name, parameters)));
    }
  }
}

std::vector<DefinitionPtr> hold_each_value(const DefinitionPtr& table,
                                           const std::vector<std::string>& names) {
  std::vector<DefinitionPtr> tables{table};
  for (const Choice& choice : table->options.tune) {
    if (!contains(names, choice.name)) continue;
    std::vector<DefinitionPtr> held;
    for (const DefinitionPtr& each : tables) {
      for (const Value& value : choice.values) {
        KernelSpec spec = *each;
        spec.define({{choice.name, value}});
        spec.held[choice.name] = value;
        if (DefinitionPtr one = define(std::move(spec)); has_default(one))
          held.push_back(std::move(one));
      }
    }
    tables = std::move(held);
  }
  return tables;
}

}  // namespace ktune::detail
