#include "jit/project/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/log.hpp"
#include "core/base/process.hpp"
#include "core/base/text.hpp"
#include "core/source/language.hpp"
#include "jit/program.hpp"

namespace ktune::detail {
namespace {

struct Match {
  std::size_t source;
  DefinitionPtr definition;
};

class Matcher {
 public:
  Matcher(Resolver& resolver, const std::vector<ProjectSource>& sources)
      : resolver_(resolver), sources_(sources) {}

  Match find(const std::string& wanted) {
    std::vector<Match> matches = among_tables(wanted, &Definition::name);
    if (matches.empty()) matches = among_tables(wanted, &Definition::entry);
    if (matches.empty()) {
      // Its table may be one that could not be read.
      for (const ProjectSource& source : sources_) {
        if (!source.error.empty()) throw InputError(source.error);
      }
      matches = among_files(wanted);  // Only now is libclang worth starting.
    }
    if (matches.size() == 1) return matches.front();
    if (matches.empty()) {
      throw InputError(fmt::format("there is no kernel \"{}\"{}", wanted, suggest(wanted, known_)));
    }
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const Match& match : matches)
      choices.push_back(match.definition->file + ':' + match.definition->name);
    throw InputError(
        fmt::format("the name \"{}\" is ambiguous; use one of {}", wanted, join(choices)));
  }

 private:
  std::vector<Match> among_tables(const std::string& wanted, std::string Draft::* key) {
    std::vector<Match> matches;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      for (const DefinitionPtr& table : sources_[i].tables) {
        add_once(known_, table->name);
        if (names_kernel(wanted, table->file, *table.*key)) matches.push_back({i, table});
      }
    }
    return matches;
  }

  std::vector<Match> among_files(const std::string& wanted) {
    std::vector<std::vector<Signature>> kernels(sources_.size());
    parallel_for(sources_.size(), resolver_.settings().jobs, [&](std::size_t i) {
      const DefinitionPtr& whole = sources_[i].whole;
      if (whole && may_have_kernels(*whole))
        kernels[i] = read_signatures(resolver_.toolchain(), whole);
    });
    std::vector<Match> matches;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      for (const Signature& kernel : kernels[i]) {
        if (has_table(sources_[i], kernel)) continue;
        add_once(known_, kernel.name);
        if (names_kernel(wanted, sources_[i].file, kernel.name))
          matches.push_back({i, kernel_of(*sources_[i].whole, kernel.name)});
      }
    }
    return matches;
  }

  Resolver& resolver_;
  const std::vector<ProjectSource>& sources_;
  std::vector<std::string> known_;
};

/// A macro may be meant for a header or an expression, so only a near miss is likely a mistake.
void warn_if_misspelt(const std::string& macro, const std::vector<ProjectSource>& sources) {
  std::set<std::string> varied;
  for (const ProjectSource& source : sources) {
    for (const DefinitionPtr& table : source.tables) {
      for (const Choice& choice : table->options.tune) varied.insert(choice.name);
      for (const Choice& choice : table->options.variants) varied.insert(choice.name);
    }
  }
  const std::string hint = suggest_nearest(macro, {varied.begin(), varied.end()});
  if (hint.empty() || varied.contains(macro) || is_built_in_parameter(macro)) return;
  const auto names_it = [&](const DefinitionPtr& each) {
    return each && each->sources->may_name(macro);
  };
  if (std::ranges::none_of(sources, [&](const ProjectSource& source) {
        return names_it(source.whole) || std::ranges::any_of(source.tables, names_it);
      }))
    log(Level::warning, fmt::format("no source names the macro {}{}", macro, hint));
}

}  // namespace

bool may_have_kernels(const Definition& definition) {
  const Mentions& mentions = definition.mentions;
  return is_plain(definition.language) || mentions.computed_include ||
         (definition.language == Language::opencl ? mentions.opencl_kernel : mentions.cuda_kernel);
}

DefinitionPtr kernel_of(const Definition& whole, const std::string& name) {
  Draft draft = whole;
  draft.name = draft.entry = name;
  return define(std::move(draft));
}

bool has_table(const ProjectSource& source, const Signature& kernel) {
  const auto base = [](std::string_view name) { return name.substr(0, name.find('<')); };
  return std::ranges::any_of(source.tables, [&](const DefinitionPtr& table) {
    return names_kernel(base(table->entry), "", base(kernel.name));
  });
}

std::vector<Signature> read_signatures(Toolchain& toolchain, const DefinitionPtr& definition,
                                       const std::string& predefines) {
  return inspect_only(toolchain, *definition, first_macros(definition), predefines);
}

std::vector<ProjectSource> select_sources(Resolver& resolver, const Project& project) {
  std::vector<ProjectSource> sources = collect(project, resolver.settings().jobs);
  for (const auto& [macro, value] : project.defines) warn_if_misspelt(macro, sources);
  if (project.kernels.empty()) return sources;
  std::map<std::size_t, ProjectSource> chosen;
  Matcher matcher(resolver, sources);
  for (const std::string& wanted : project.kernels) {
    const Match match = matcher.find(wanted);
    add_once(chosen.try_emplace(match.source, ProjectSource{sources[match.source].file})
                 .first->second.tables,
             match.definition);
  }
  std::vector<ProjectSource> narrowed;
  narrowed.reserve(chosen.size());
  for (auto& [index, source] : chosen) narrowed.push_back(std::move(source));
  return narrowed;
}

}  // namespace ktune::detail
