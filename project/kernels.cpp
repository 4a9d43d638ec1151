#include "project/kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/kernel_builds.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

struct Match {
  std::size_t source;
  DefinitionPtr definition;
};

class Matcher {
 public:
  Matcher(Toolchain& toolchain, std::size_t jobs, const std::vector<ProjectSource>& sources)
      : toolchain_(toolchain), jobs_(jobs), sources_(sources) {}

  Match find(const std::string& wanted) {
    std::vector<Match> matches = among_tables(wanted, &Definition::name);
    if (matches.empty()) matches = among_tables(wanted, &Definition::entry);
    if (matches.empty()) {
      // Its table may be one that could not be read.
      for (const ProjectSource& source : sources_) {
        if (!source.error.empty()) throw InputError(source.error);
      }
      matches = among_files(wanted);  // Only now is Clang worth starting.
    }
    if (matches.size() == 1) return matches.front();
    if (matches.empty()) {
      const auto has_step = [&](const ProjectSource& source) {
        return std::ranges::any_of(source.steps,
                                   [&](const DefinitionPtr& step) { return step->name == wanted; });
      };
      if (std::ranges::any_of(sources_, has_step))
        throw InputError(fmt::format("{0} is a step, so name it with --step {0}", wanted));
      throw InputError(fmt::format("there is no kernel \"{}\"{}", wanted, suggest(wanted, known_)));
    }
    std::vector<std::string> choices;
    choices.reserve(matches.size());
    for (const Match& match : matches)
      choices.push_back(match.definition->file + ':' + match.definition->name);
    throw InputError(
        fmt::format("the name \"{}\" is ambiguous; use one of {}", wanted, join(choices)));
  }

  Match find_step(const std::string& wanted) const {
    std::vector<Match> matches;
    std::vector<std::string> names;
    std::vector<std::string> choices;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      for (const DefinitionPtr& step : sources_[i].steps) {
        add_once(names, step->name);
        if (!names_kernel(wanted, step->file, step->name)) continue;
        matches.push_back({i, step});
        choices.push_back(step->file + ':' + step->name);
      }
    }
    if (matches.size() == 1) return matches.front();
    if (!matches.empty())
      throw InputError(
          fmt::format("the name \"{}\" is ambiguous; use one of {}", wanted, join(choices)));
    for (const ProjectSource& source : sources_) {
      if (!source.error.empty()) throw InputError(source.error);
    }
    throw InputError(fmt::format("there is no step \"{}\" whose kernels are all there{}", wanted,
                                 suggest(wanted, names)));
  }

 private:
  std::vector<Match> among_tables(const std::string& wanted, std::string KernelSpec::* key) {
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
    parallel_for(sources_.size(), jobs_, [&](std::size_t i) {
      const DefinitionPtr& whole = sources_[i].whole;
      if (whole && may_have_kernels(*whole)) kernels[i] = read_signatures(toolchain_, whole);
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

  Toolchain& toolchain_;
  std::size_t jobs_;
  const std::vector<ProjectSource>& sources_;
  std::vector<std::string> known_;
};

void check_spelling(const Values& macros, const std::vector<ProjectSource>& sources) {
  if (macros.empty()) return;
  std::vector<DefinitionPtr> definitions;
  for (const ProjectSource& source : sources) {
    definitions.insert(definitions.end(), source.tables.begin(), source.tables.end());
    if (source.whole) definitions.push_back(source.whole);
  }
  for (const auto& [macro, value] : macros) {
    if (const std::string hint = misspelling_of(macro, definitions); !hint.empty())
      throw InputError(fmt::format("no source names the macro {}{}", macro, hint));
  }
}

}  // namespace

bool may_have_kernels(const Definition& definition) {
  const Mentions& mentions = definition.mentions;
  return is_plain(definition.language) || mentions.computed_include ||
         (definition.language == Language::opencl ? mentions.opencl_kernel : mentions.cuda_kernel);
}

DefinitionPtr kernel_of(const Definition& whole, const std::string& name) {
  KernelSpec spec = whole;
  spec.name = spec.entry = name;
  return define(std::move(spec));
}

bool has_table(const ProjectSource& source, const Signature& kernel) {
  std::string_view name = std::string_view(kernel.name).substr(0, kernel.name.find('<'));
  // An entry may leave out the outer namespaces.
  while (!source.entries.contains(name)) {
    const std::size_t scope = name.find("::");
    if (scope == std::string_view::npos) return false;
    name.remove_prefix(scope + 2);
  }
  return true;
}

std::vector<Signature> read_signatures(Toolchain& toolchain, const DefinitionPtr& definition,
                                       const Target* target) {
  return inspect_only(toolchain, *definition, first_macros(definition), target);
}

std::vector<ProjectSource> select_sources(Services& services, const Project& project) {
  std::vector<ProjectSource> sources = collect(project, services.settings.jobs);
  check_spelling(project.defines, sources);
  if (project.kernels.empty() && project.steps.empty()) return sources;
  std::map<std::size_t, ProjectSource> chosen;
  Matcher matcher(services.toolchain, services.settings.jobs, sources);
  for (const std::string& wanted : project.kernels) {
    const Match match = matcher.find(wanted);
    ProjectSource& source =
        chosen.try_emplace(match.source, ProjectSource{sources[match.source].file}).first->second;
    if (!contains(source.tables, match.definition)) source.add_table(match.definition);
  }
  for (const std::string& wanted : project.steps) {
    const Match match = matcher.find_step(wanted);
    add_once(chosen.try_emplace(match.source, ProjectSource{sources[match.source].file})
                 .first->second.steps,
             match.definition);
  }
  std::vector<ProjectSource> narrowed;
  narrowed.reserve(chosen.size());
  for (auto& [index, source] : chosen) narrowed.push_back(std::move(source));
  return narrowed;
}

}  // namespace ktune::detail
