#include "project/program/facts.hpp"

#include <fmt/core.h>

namespace ktune::detail {

std::optional<ProgramFacts> facts_of(const Definition& definition) {
  if (!definition.capture || definition.capture->program.empty()) return std::nullopt;
  try {
    auto facts = decode<ProgramFacts>(definition.capture->program);
    if (facts.roots.empty()) Reader::fail();
    return facts;
  } catch (const Error&) {
    throw InputError(
        fmt::format("cannot read the capture {}: it is malformed", definition.provenance.listing));
  }
}

fs::path source_folder(const Definition& definition, const ProgramFacts& facts) {
  if (!facts.folder) return {};
  const fs::path capture = absolute_path(definition.provenance.listing);
  return absolute_path(capture.parent_path() / *facts.folder)
      .lexically_proximate(fs::current_path());
}

}  // namespace ktune::detail
