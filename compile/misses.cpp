// Why a stored binary cannot be used, and what differs from the nearest one.

#include <fmt/core.h>

#include "base/text.hpp"
#include "compile/resolver.hpp"

namespace ktune::detail {
namespace {

/// Whether the source's own definition of a macro won over the recipe's.
bool was_overridden(const SourceFile& file, const Directive& directive, const Recipe& recipe,
                    const Binary& binary) {
  const auto macro = recipe.macros.find(directive.name);
  if (directive.force == Directive::Force::guarded || macro == recipe.macros.end() ||
      file.text.empty() || file.text[directive.begin] != 'd')
    return false;
  const std::string_view line = std::string_view(file.text).substr(
      directive.end, file.text.find('\n', directive.end) - directive.end);
  if (trim(trim(line).substr(std::min(directive.name.size(), trim(line).size()))) ==
      macro->second.text())
    return false;
  // Every compiler warns of a redefinition that it reaches.
  return directive.force == Directive::Force::always || has_word(binary.log, directive.name) ||
         file.text.find("undef " + directive.name) != std::string::npos;
}

/// What ktune 0.1 got wrong in a binary, or empty.
std::string corrected_fault(const Definition& definition, const Recipe& recipe,
                            const Binary& binary) {
  for (const SourceFile& file : definition.sources->files) {
    if (file.text.find("incbin") != std::string::npos ||
        file.text.find("INCBIN") != std::string::npos)
      return "it was built by a release of ktune that did not record the files that it embeds";
    for (const Directive& directive : file.directives) {
      if (was_overridden(file, directive, recipe, binary))
        return fmt::format("it was built by a release of ktune that let the source's own {} win",
                           directive.name);
    }
  }
  return {};
}

}  // namespace

std::string Resolver::objection(const Definition& definition, const Recipe& recipe,
                                const Target& target, const BinaryRow& row, const Binary& binary,
                                const Layer& layer) {
  const bool shipped = row.imported || layer.kind() == Layer::Kind::bundle;
  std::string why;
  if (const std::string& compiler = compiler_of(binary, target); row.compiler != compiler) {
    if (!shipped && !compiler.empty())
      why = fmt::format(R"(the compiler is "{}", and was "{}")", compiler, row.compiler);
  } else if (!binary.system_files.empty() && SystemFiles::stamp(binary.system_files) != row.stamp) {
    why = system_files_.first_change(binary.system_files, shipped);
  }
  if (why.empty())
    why = system_files_.first_change(binary.embedded_files, shipped, "embedded file");
  if (why.empty() && !binary.is_read_in_full) why = corrected_fault(definition, recipe, binary);
  if (why.empty() && !binary.aliases.empty() && definition.sources->on_disk() &&
      follow_aliases(*definition.sources, binary.aliases).digest != binary.resolved) {
    std::vector<std::string> names;
    for (const Alias& alias : binary.aliases) add_once(names, alias.spelling);
    why = fmt::format("a header reached by #include MACRO has changed ({})", join(names));
  }
  return why;
}

std::string Resolver::explain(const Definition& definition, const Recipe& recipe,
                              const Target& target, std::span<const std::string> accepted) {
  std::vector<std::string> nearest;
  std::string place;
  const auto consider = [&](std::vector<std::string> found, const Layer& layer) {
    if (found.empty() || (!nearest.empty() && found.size() >= nearest.size())) return;
    nearest = std::move(found);
    place = layer.title();
  };
  const auto rows_of_accepted_keys = [&](Database& database) {
    std::vector<BinaryRow> rows;
    Recipe other = recipe;
    for (const std::string& id : accepted) {
      other.target = id;
      std::ranges::move(find_binaries(database, other.key()), std::back_inserter(rows));
    }
    return rows;
  };
  store_.read_each([&](Database& database, Layer& layer) {
    try {
      for (const BinaryRow& row : rows_of_accepted_keys(database)) {
        const std::string why = !row.intact()
                                    ? "it is damaged"
                                    : objection(definition, recipe, target, row,
                                                decode<Binary>(decompress(row.payload)), layer);
        if (!why.empty()) consider({why}, layer);
      }
      for (const BinaryRow& row : binaries_of_source(database, definition.sources->main().name)) {
        auto stored = decode<Recipe>(row.recipe);
        if (!stored.compiles()) continue;
        if (contains(accepted, stored.target)) stored.target = recipe.target;
        consider(differences(recipe, stored), layer);
      }
    } catch (const SqlError&) {
      throw;
    } catch (const Error& error) {
      consider({error.what()}, layer);
    }
  });
  if (nearest.empty()) {
    return fmt::format("nothing built from a file called {} is in a bundle or the cache",
                       definition.sources->main().name);
  }
  return fmt::format("compared with the nearest entry, in {}, {}", place, join(nearest, "; "));
}

}  // namespace ktune::detail
