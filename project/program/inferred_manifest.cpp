#include <fmt/core.h>

#include <ktune/program.hpp>
#include <set>

#include "base/log.hpp"
#include "base/replacement.hpp"
#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/manifest/writer.hpp"
#include "project/program/facts.hpp"

namespace ktune {
namespace detail {
namespace {

constexpr const char* inferred_heading =
    "# Inferred from a program's launches. The winners hold as long as `args` stays as it is.\n"
    "# Each `count` is a guess from one launch, so check those before you launch other sizes.\n";

std::string inferred_table(const Definition& definition, const ProgramFacts& facts,
                           const Project& project, const fs::path& manifest_folder,
                           const fs::path& from) {
  const std::vector<fs::path> folders =
      from.empty()
          ? std::vector{absolute_path(source_folder(definition, facts) / "."), manifest_folder}
          : std::vector{absolute_path(from)};
  const auto folder = std::ranges::find_if(folders, [&](const fs::path& each) {
    return fs::is_regular_file(each / facts.roots.back());
  });
  if (folder == folders.end())
    throw InputError(fmt::format(
        "{}: its source {} is not found. Give the folder that it was captured from with --from",
        definition.provenance.listing, facts.roots.back()));
  std::vector<Root> roots;
  std::vector<std::string> sources;
  for (const std::string& root : facts.roots) {
    roots.push_back({absolute_path(*folder / root)});
    sources.push_back(roots.back().path.lexically_relative(manifest_folder));
  }
  KernelOptions options = definition.options;
  std::ranges::transform(project.include, std::back_inserter(options.include), absolute_path);
  for (const std::string& each : facts.include)
    add_once(options.include, absolute_path(*folder / each));
  if (scan(roots, options.include).digest != definition.sources->digest) {
    log(Level::warning, fmt::format("{} has been edited since it was captured, or needs a -I, so "
                                    "the winner for {} will not apply to it",
                                    sources.back(), definition.name));
  }
  for (fs::path& each : options.include) each = each.lexically_relative(manifest_folder);
  return kernel_table(definition.name, definition.entry, sources, options);
}

}  // namespace
}  // namespace detail

void write_inferred_manifest(const Project& project, const std::filesystem::path& file,
                             const std::filesystem::path& from) {
  using namespace detail;
  std::string text;
  std::set<std::string> names;
  for (const ProjectSource& source : collect({project.paths}, 1)) {
    if (!source.error.empty()) throw InputError(source.error);
    for (const DefinitionPtr& table : source.tables) {
      const std::optional<ProgramFacts> facts = facts_of(*table);
      if (facts && !names.insert(table->name).second) {
        log(Level::warning, fmt::format("{} is left out of {}, which has a table for {} already",
                                        source.file, file.string(), table->name));
      } else if (facts) {
        text +=
            '\n' + inferred_table(*table, *facts, project, absolute_path(file).parent_path(), from);
      }
    }
  }
  if (text.empty())
    throw InputError(fmt::format(
        "{}: a manifest is inferred only for what `ktune capture` has written", file.string()));
  text.insert(0, inferred_heading);
  if (const std::optional<FileContents> old = try_read_file(file);
      old && !old->bytes.empty() && old->bytes != text)
    throw InputError(fmt::format(
        "{} exists already, and would be lost. Write to another file, and merge the two",
        file.string()));
  const Replacement<InputError> replacement(file);
  write_file(replacement.path(), text);
  replacement.commit();
}

}  // namespace ktune
