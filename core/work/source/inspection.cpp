#include "core/work/source/inspection.hpp"

#include <span>

namespace ktune::detail {

CompilerEnvironment environment_from(const ktune_environment& given) {
  const auto text = [](const char* optional) { return optional == nullptr ? "" : optional; };
  const auto files = [](const ktune_file* const* list, std::size_t count) {
    std::vector<UnitFile> all;
    for (const ktune_file* file : std::span(list, count)) all.push_back({file->name, file->text});
    return all;
  };
  const bool has_parts = given.struct_size > offsetof(ktune_environment, lowering_part_count);
  return {
      given.flags,
      text(given.predefines),
      text(given.runtime),
      text(given.prelude),
      files(given.headers, given.header_count),
      {given.include_folders, given.include_folders + given.include_folder_count},
      true,
      has_parts ? files(given.lowering_parts, given.lowering_part_count) : std::vector<UnitFile>()};
}

}  // namespace ktune::detail
