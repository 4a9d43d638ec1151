#include "compile/binary_finder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cache/compression.hpp"
#include "compile/shipping.hpp"

namespace ktune::detail {
namespace {

/// Whether the source's own definition of a macro won over the inputs'.
bool was_overridden(const SourceFile& file, const Directive& directive, const CompileInputs& inputs,
                    const Binary& binary) {
  const auto macro = inputs.macros.find(directive.name);
  if (directive.force == Directive::Force::guarded || macro == inputs.macros.end() ||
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
std::string corrected_fault(const Definition& definition, const CompileInputs& inputs,
                            const Binary& binary) {
  for (const SourceFile& file : definition.sources->files) {
    if (file.text.find("incbin") != std::string::npos ||
        file.text.find("INCBIN") != std::string::npos)
      return "it was built by a release of ktune that did not record the files that it embeds";
    for (const Directive& directive : file.directives) {
      if (was_overridden(file, directive, inputs, binary))
        return fmt::format("it was built by a release of ktune that let the source's own {} win",
                           directive.name);
    }
  }
  return {};
}

}  // namespace

std::optional<ObtainedBinary> BinaryFinder::find(const Definition& definition,
                                                 const CompileInputs& inputs, const Target& target,
                                                 Purpose purpose, StoredBinary* found) {
  ObtainedBinary obtained{nullptr, inputs.key(), &target};
  std::optional<StoredBinary> unsaved;
  const auto accept = [&](const StoredBinary& row, const LayerInfo& layer) {
    if (obtained.binary) return false;
    try {
      auto binary = std::make_shared<Binary>(decode<Binary>(decompress(row.payload)));
      // A refusal may have had a passing cause, so it stands only where nothing can be compiled.
      if (binary->refused && purpose != Purpose::check && settings_.compile) return false;
      find_embedded_files(*definition.sources, inputs, *binary);
      if (!objection(definition, inputs, target, row, *binary, layer).empty()) return false;
      binary->build_index();
      obtained.binary = std::move(binary);
    } catch (const Error& error) {
      log(Level::debug,
          fmt::format("an entry of {} is passed over: {}", layer.title(), error.what()));
      return false;
    }
    obtained.layer = &layer;
    if (found != nullptr) *found = row;
    if (purpose == Purpose::build && layer.kind() == LayerInfo::Kind::memory) unsaved = row;
    // A check only looks. Taking the entry would count as a hit, and keep it from eviction.
    return purpose != Purpose::check;
  };
  store_.find(obtained.key, purpose == Purpose::trial, accept);
  if (!obtained.binary) return std::nullopt;
  // The cache could not take it earlier. A build must store it now, or fail.
  if (unsaved && !settings_.store.cache_is_off) store_.put(*unsaved, false);
  if (logs(Level::debug)) {
    log(Level::debug,
        fmt::format("{} for {} is in {}", definition.label(), target.id, obtained.layer->title()));
  }
  return obtained;
}

std::string BinaryFinder::objection(const Definition& definition, const CompileInputs& inputs,
                                    const Target& target, const StoredBinary& row,
                                    const Binary& binary, const LayerInfo& layer) {
  const bool shipped = row.imported || layer.kind() == LayerInfo::Kind::bundle;
  std::string why;
  if (const std::string& compiler = compiler_of(toolchain_, binary, target);
      row.compiler != compiler) {
    if (!shipped && !compiler.empty())
      why = fmt::format(R"(the compiler is "{}", and was "{}")", compiler, row.compiler);
  } else if (!binary.system_files.empty() && SystemFiles::stamp(binary.system_files) != row.stamp) {
    why = system_files_.first_change(binary.system_files, shipped);
  }
  if (why.empty())
    why = system_files_.first_change(binary.embedded_files, shipped, "embedded file");
  if (why.empty() && !binary.is_read_in_full) why = corrected_fault(definition, inputs, binary);
  if (why.empty() && !binary.aliases.empty() && definition.sources->on_disk() &&
      follow_aliases(*definition.sources, binary.aliases).digest != binary.resolved) {
    std::vector<std::string> names;
    for (const Alias& alias : binary.aliases) add_once(names, alias.spelling);
    why = fmt::format("a header reached by #include MACRO has changed ({})", join(names));
  }
  return why;
}

std::string BinaryFinder::explain(const Definition& definition, const CompileInputs& inputs,
                                  const Target& target, std::span<const std::string> accepted) {
  std::vector<std::string> nearest;
  std::string place;
  const auto consider = [&](std::vector<std::string> found, const LayerInfo& layer) {
    if (found.empty() || (!nearest.empty() && found.size() >= nearest.size())) return;
    nearest = std::move(found);
    place = layer.title();
  };
  const auto rows_of_accepted_keys = [&](const Contents& contents) {
    std::vector<StoredBinary> rows;
    CompileInputs other = inputs;
    for (const std::string& id : accepted) {
      other.target = id;
      std::ranges::move(contents.binaries(other.key()), std::back_inserter(rows));
    }
    return rows;
  };
  store_.read_each([&](const Contents& contents, const LayerInfo& layer) {
    const std::vector<StoredBinary> same_key = rows_of_accepted_keys(contents);
    std::vector<StoredBinary> same_file =
        contents.binaries_of_source(definition.sources->main().name);
    // Of two that differ equally, the one for the right target tells more.
    std::ranges::stable_partition(
        same_file, [&](const StoredBinary& row) { return contains(accepted, row.target); });
    try {
      for (const StoredBinary& row : same_key) {
        const std::string why = !row.intact()
                                    ? "it is damaged"
                                    : objection(definition, inputs, target, row,
                                                decode<Binary>(decompress(row.payload)), layer);
        if (!why.empty()) consider({why}, layer);
      }
      for (const StoredBinary& row : same_file) {
        auto stored = decode<CompileInputs>(row.inputs);
        if (!stored.compiles()) continue;
        if (contains(accepted, stored.target)) stored.target = inputs.target;
        consider(differences(inputs, stored), layer);
      }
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
