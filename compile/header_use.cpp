#include "compile/header_use.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "compile/compilation.hpp"
#include "compile/ownership.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/space/shape.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_combinations = 256;

/// The variants and parameters that are macros, with the values that a search may give them.
std::vector<Choice> choices_of(const Definition& definition) {
  std::vector<Choice> choices = definition.options.tune;
  for (const Choice& choice : definition.options.variants) {
    if (choice.name != precision_variant) choices.push_back(choice);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string name(block_names[axis]);
    if (!definition.mentions.block[axis] || std::ranges::count(choices, name, &Choice::name) != 0)
      continue;
    Choice& block = choices.emplace_back(Choice{name});
    for (int size = 1; size <= 1024; size *= 2) block.values.emplace_back(size);
  }
  return choices;
}

/// All of them if they are few, and else each value by itself. The first changes nothing.
std::vector<Values> combinations_of(const std::vector<Choice>& choices) {
  double count = 1;
  for (const Choice& choice : choices) count *= static_cast<double>(choice.values.size());
  std::vector<Values> combinations(1);
  for (const Choice& choice : choices) {
    const std::size_t earlier = count <= most_combinations ? combinations.size() : 1;
    for (const Value& value : choice.values) {
      for (std::size_t i = 0; i < earlier; ++i) {
        Values longer = combinations[i];
        longer[choice.name] = value;
        combinations.push_back(std::move(longer));
      }
    }
  }
  return combinations;
}

/// Whether a constraint rules it out, whatever the other parameters and the size are.
bool is_ruled_out(const Definition& definition, const Values& combination) {
  const Problem any_size;
  const Bindings bindings(definition, combination, any_size);
  const auto is_known = [&](const std::string& name) {
    return combination.contains(name) || definition.options.defines.contains(name);
  };
  return std::ranges::any_of(definition.rules.where, [&](const Expression& constraint) {
    try {
      return std::ranges::all_of(constraint.names(), is_known) && !constraint.holds(bindings);
    } catch (const InputError&) {
      return false;
    }
  });
}

std::vector<std::string> telling_words_of(Toolchain& toolchain, const std::string& target) {
  try {
    const bool has_any = contains_backend(backend_of(target)) &&
                         backend_named(backend_of(target)).table().usual_target != nullptr;
    return has_any ? toolchain.target(target).specific_words : std::vector<std::string>();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

IsTuned is_tuned_in(const KernelOptions& options) {
  return [&options](const std::string& name) {
    return is_built_in_parameter(name) || contains(grid_macros, name) ||
           std::ranges::count(options.tune, name, &Choice::name) != 0;
  };
}

void HeaderUse::add(CompileInputs inputs, const Binary& binary) {
  if (binary.headers_read) read_.insert(binary.headers_read->begin(), binary.headers_read->end());
  if (binary.refused || !inputs.compiles() || inputs.files.size() == inputs.root_count) return;
  inputs.files = {};
  builds_.push_back({std::move(inputs), binary.headers_read.has_value()});
}

bool HeaderUse::has_read_all(const Sources& sources) const {
  for (std::uint32_t index = sources.root_count; index < sources.files.size(); ++index) {
    if (!read_.contains(index)) return false;
  }
  return true;
}

bool HeaderUse::ask(Toolchain& toolchain, const Definition& definition,
                    const CompileInputs& inputs) {
  try {
    const Binary binary = read_only(toolchain, definition, inputs, toolchain.target(inputs.target));
    if (binary.headers_read) read_.insert(binary.headers_read->begin(), binary.headers_read->end());
  } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): there is no such build.
  } catch (const Error& error) {
    log(Level::warning, fmt::format("cannot tell which headers the builds of {} for {} read: {}",
                                    definition.label(), inputs.target, error.what()));
    return false;
  }
  return true;
}

void HeaderUse::ask_of_other_builds(Toolchain& toolchain, const Definition& definition) {
  std::vector<Choice> choices = choices_of(definition);
  const bool are_known = std::ranges::all_of(builds_, &Build::is_known);
  if (choices.empty() && are_known) return;
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : definition.options.defines) values[name] = value.text();
  for (const Choice& choice : choices) {
    for (const Value& value : choice.values) values[choice.name] += ' ' + value.text();
  }
  const std::set<std::string> deciding = words_deciding_includes(*definition.sources, values);
  std::erase_if(choices, [&](const Choice& choice) { return !deciding.contains(choice.name); });
  if (choices.empty() && are_known) return;

  std::vector<Values> combinations = combinations_of(choices);
  std::erase_if(combinations, [&](const Values& each) {
    return !each.empty() && is_ruled_out(definition, each);
  });
  for (const Build& build : builds_) {
    const std::size_t count = made_for(definition, build.inputs) ? combinations.size() : 1;
    for (std::size_t i = 0; i < count && !has_read_all(*definition.sources); ++i) {
      CompileInputs inputs = build.inputs;
      for (const auto& [name, value] : combinations[i]) inputs.macros[name] = value.text();
      Values telling = inputs.macros;
      std::erase_if(telling, [&](const auto& macro) { return !deciding.contains(macro.first); });
      const Digest key = hash_values(inputs.target, inputs.language, inputs.flags, inputs.precision,
                                     inputs.compiler, telling);
      if (!asked_.insert(key).second || (i == 0 && build.is_known)) continue;
      if (ask(toolchain, definition, inputs)) continue;
      is_unknown_ = is_unknown_ || !build.is_known;
      break;
    }
  }
}

std::shared_ptr<const Sources> HeaderUse::trimmed(Toolchain& toolchain,
                                                  const Definition& definition) {
  // One that has been trimmed cannot be read as it was.
  if (!definition.sources->has_text() || !definition.sources->is_whole()) return definition.sources;
  auto sources = std::make_shared<Sources>(*definition.sources);
  std::ranges::for_each(sources->files, drop_include_folders);
  if (!has_read_all(*sources)) ask_of_other_builds(toolchain, definition);
  if (has_read_all(*sources) || is_unknown_) return sources;

  std::set<std::string> targets;
  std::vector<std::string> words;
  for (const Build& build : builds_) targets.insert(build.inputs.target);
  for (const std::string& target : targets) {
    for (const std::string& word : telling_words_of(toolchain, target)) add_once(words, word);
  }
  for (std::uint32_t index = sources->root_count; index < sources->files.size(); ++index) {
    if (!read_.contains(index))
      leave_out(sources->files[index], is_tuned_in(definition.options), words);
  }
  return sources;
}

}  // namespace ktune::detail
