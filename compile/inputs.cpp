#include "compile/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/runtime/device/translation.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint32_t unit_version = 1;

/// Of all that rewrites this source on its way to the back end.
std::uint32_t unit_version_for(const Definition& definition, const Backend* backend) {
  const bool translated =
      backend != nullptr && needs_translation(definition.language, backend->table());
  const std::optional<Precision> precision = precision_of(definition);
  const bool lowered = backend != nullptr && needs_lowering(definition.language, backend->table());
  return unit_version | (lowered ? lowering_version << 28 : 0) |
         (translated ? translator_version << 8 : 0) |
         (precision ? converter_version(*precision) << 20 : 0);
}

const CompilerOptions& options_for(const Definition& definition, const Backend* backend) {
  static const CompilerOptions& none = *new CompilerOptions;
  const auto found = definition.compiler_options.find(backend == nullptr ? "" : backend->name());
  return found == definition.compiler_options.end() ? none : found->second;
}

/// As text, since 1 and "1" are the same to a compiler. Later sets override earlier ones.
Values merged(std::initializer_list<const Values*> sets) {
  Values macros;
  for (const Values* set : sets) {
    for (const auto& [name, value] : *set) macros[name] = value.text();
  }
  return macros;
}

void take_compiler_settings(CompileInputs& inputs, const std::string& place) {
  if (const auto cap = inputs.macros.find(register_cap_name); cap != inputs.macros.end()) {
    inputs.max_registers = static_cast<std::uint32_t>(std::stoul(cap->second.text()));
    inputs.macros.erase(cap);
  }
  if (const auto text = inputs.macros.find(compiler_options_name); text != inputs.macros.end()) {
    const CompilerOptions tuned = fold_options({text->second.text()}, place);
    inputs.macros.erase(text);
    inputs.macros = merged({&inputs.macros, &tuned.macros});
    inputs.flags.insert(inputs.flags.end(), tuned.flags.begin(), tuned.flags.end());
  }
}

void compare_macros(const Values& wanted, const Values& stored, std::vector<std::string>& found) {
  for (const auto& [name, value] : wanted) {
    const auto other = stored.find(name);
    if (other == stored.end()) {
      found.push_back(fmt::format("the macro {} is {}, and was not defined", name, value.text()));
    } else if (other->second != value) {
      found.push_back(
          fmt::format("the macro {} is {}, and was {}", name, value.text(), other->second.text()));
    }
  }
  for (const auto& [name, value] : stored) {
    if (wanted.contains(name)) continue;
    found.push_back(fmt::format("the macro {} is not defined, and was {}", name, value.text()));
  }
}

void compare_files(const CompileInputs& wanted, const CompileInputs& stored,
                   std::vector<std::string>& found) {
  for (std::size_t i = 0; i < wanted.files.size(); ++i) {
    const HashedFile& file = wanted.files[i];
    const char* role = i < wanted.root_count ? "source" : "header";
    const auto other = std::ranges::find(stored.files, file.name, &HashedFile::name);
    if (other == stored.files.end()) {
      found.push_back(fmt::format("the {} {} is new", role, file.name));
    } else if (other->digest != file.digest) {
      found.push_back(fmt::format("the {} {} has changed", role, file.name));
    }
  }
  for (const HashedFile& file : stored.files) {
    if (std::ranges::find(wanted.files, file.name, &HashedFile::name) != wanted.files.end())
      continue;
    found.push_back(fmt::format("the file {} is no longer included", file.name));
  }
}

}  // namespace

Digest CompileInputs::key() const { return hash_values(*this); }

Values tuned_macros(const Definition& definition, const Values& config, const Shape& shape) {
  Values macros = config;
  std::erase_if(macros, [](const auto& parameter) {
    return is_built_in_parameter(parameter.first) && !is_compiler_setting(parameter.first);
  });
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (definition.mentions.block[axis]) macros.emplace(block_names[axis], shape.block[axis]);
    if (definition.mentions.grid[axis]) macros.emplace(grid_macros[axis], shape.grid[axis]);
  }
  if (definition.mentions.cache_config) {
    const auto chosen = config.find(cache_config_name);
    macros.emplace(cache_config_name,
                   chosen == config.end() ? std::string(cache_configs[0]) : chosen->second);
  }
  return macros;
}

std::string entry_with(const Definition& definition, const Values& tuned) {
  const std::string& entry = definition.entry;
  const std::size_t open = entry.find('<');
  if (open == std::string::npos) return entry;
  const Values macros = merged({&definition.options.defines, &definition.variant, &tuned});
  return replace_words(entry,
                       [&](std::string_view word, std::size_t at) -> std::optional<std::string> {
                         const auto macro = macros.find(word);
                         if (at < open || macro == macros.end()) return std::nullopt;
                         return macro->second.text();
                       });
}

std::string chosen_compiler(const Definition& definition, const Backend* backend) {
  for (const std::string& name : definition.options.compiler) {
    if (backend == nullptr || backend->table().compiler_names[0] == nullptr) break;
    if (contains(backend->table().compiler_names, name)) return name;
  }
  return {};
}

CompileInputs compile_inputs(const Definition& definition, const Values& tuned,
                             const Target& target) {
  const CompilerOptions& options = options_for(definition, target.backend);
  CompileInputs inputs{
      target.id,
      target.backend == nullptr ? 0 : target.backend->table().codegen_version,
      unit_version_for(definition, target.backend),
      definition.language,
      merged({&definition.options.defines, &options.macros, &definition.variant, &tuned}),
      options.flags};
  inputs.precision = precision_of(definition);
  inputs.compiler = chosen_compiler(definition, target.backend);
  take_compiler_settings(inputs, definition.place);
  for (const auto& [name, value] : inputs.macros) {
    if (definition.options.dialect == Dialect::kernel_tuner &&
        name.find("loop_unroll_factor") != std::string::npos)
      inputs.unroll_factors.push_back(name);
  }
  if (definition.entry.find('<') != std::string::npos || is_plain(definition.language)) {
    inputs.instances.push_back(entry_with(definition, tuned));
  }
  inputs.root_count = definition.sources->root_count;
  for (const SourceFile& file : definition.sources->files) {
    inputs.files.push_back({file.name, file.digest});
    for (const Directive& directive : file.directives) {
      if (directive.kind == Directive::Kind::redefinition && tuned.contains(directive.name)) {
        add_once(inputs.guarded, directive.name);
      }
    }
  }
  return inputs;
}

std::string job_of(const Definition& definition, const Backend& backend, const Digest& resolved) {
  const CompilerOptions& options = options_for(definition, &backend);
  // A winner outlives a correction of the translators, so their versions here never change.
  const std::uint32_t version =
      backend.table().codegen_version +
      (needs_translation(definition.language, backend.table()) ? 2 << 8 : 0) +
      (precision_of(definition) ? 2 << 20 : 0);
  return hash_values(backend.name(), version, definition.language,
                     merged({&definition.options.defines, &options.macros, &definition.variant}),
                     options.flags, definition.entry, definition.sources->digest, resolved)
      .hex();
}

std::string job_of_step(const Definition& step, const std::vector<std::string>& jobs) {
  return hash_values(step.name, step.step->version, step.step->order, step.options.defines, jobs)
      .hex();
}

std::vector<std::string> differences(const CompileInputs& wanted, const CompileInputs& stored) {
  std::vector<std::string> found;
  const auto compare = [&](const char* what, std::string_view now, std::string_view then) {
    if (now == then) return;
    found.push_back(fmt::format("the {} is {}, and was {}", what, now.empty() ? "none" : now,
                                then.empty() ? "none" : then));
  };
  compare("target", wanted.target, stored.target);
  compare("language", title(wanted.language), title(stored.language));
  compare("list of options", join(wanted.flags, " "), join(stored.flags, " "));
  const auto cap = [](const CompileInputs& inputs) {
    return inputs.max_registers == 0 ? "" : std::to_string(inputs.max_registers);
  };
  compare("register cap", cap(wanted), cap(stored));
  compare("choice of compiler", wanted.compiler, stored.compiler);
  compare("entry", join(wanted.instances), join(stored.instances));
  compare_macros(wanted.macros, stored.macros, found);
  compare_files(wanted, stored, found);
  if (wanted.target == stored.target && wanted.language == stored.language &&
      wanted.precision.has_value() == stored.precision.has_value() &&
      (wanted.unit_version != stored.unit_version ||
       wanted.codegen_version != stored.codegen_version)) {
    found.emplace_back("it was built by a release of ktune that generates other code");
  }
  if (found.empty() && wanted.key() != stored.key()) {
    found.emplace_back("the order of its files, or which of its macros are tuned, has changed");
  }
  return found;
}

}  // namespace ktune::detail
