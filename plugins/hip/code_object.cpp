#include "plugins/hip/code_object.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::hip {
namespace {

/// The MessagePack document that describes the kernels.
std::string_view metadata_in(std::string_view notes) {
  constexpr uint32_t amdgpu_metadata = 32;
  const auto aligned = [](std::size_t at) { return (at + 3) / 4 * 4; };
  for (std::size_t at = 0; at < notes.size();) {
    const auto note = gpu::read_as<Elf64_Nhdr>(notes, at);
    const std::size_t value = aligned(at + sizeof note + note.n_namesz);
    if (note.n_type == amdgpu_metadata) return gpu::slice(notes, value, note.n_descsz);
    at = aligned(value + note.n_descsz);
  }
  throw Failure(KTUNE_ERROR_COMPILE,
                "with these options hiprtc makes no code object of version 3 or later");
}

}  // namespace

CodeObject::CodeObject(std::string_view bytes) : elf_(bytes) {
  const auto metadata = nlohmann::json::from_msgpack(metadata_in(elf_.contents(".note")));
  const auto kernels = metadata.find("amdhsa.kernels");
  if (kernels == metadata.end()) return;
  for (const nlohmann::json& kernel : *kernels) {
    const auto number = [&](const char* key) { return kernel.value(key, int64_t{-1}); };
    kernels_[kernel.at(".name").get<std::string>()] = {
        sizeof(ktune_resources), number(".vgpr_count"), number(".group_segment_fixed_size"),
        number(".private_segment_fixed_size"), number(".max_flat_workgroup_size")};
  }
}

std::optional<gpu::CompiledEntry> CodeObject::kernel_behind(std::string_view pointer) const {
  const std::vector<gpu::Elf::Symbol> symbols = elf_.symbols(".dynsym");
  const auto variable = std::ranges::find(symbols, pointer, &gpu::Elf::Symbol::name);
  if (variable == symbols.end()) return std::nullopt;
  const auto relocations = elf_.items<Elf64_Rela>(".rela.dyn");
  const auto relocation =
      std::ranges::find(relocations, variable->entry.st_value, &Elf64_Rela::r_offset);
  if (relocation == relocations.end()) return std::nullopt;
  // A relative relocation names symbol 0, whose value is 0.
  const uint64_t address =
      symbols.at(ELF64_R_SYM(relocation->r_info)).entry.st_value + relocation->r_addend;
  for (const auto& [name, entry] : symbols) {
    const auto kernel = kernels_.find(name);
    if (entry.st_value == address && kernel != kernels_.end()) {
      return gpu::CompiledEntry{kernel->first, kernel->second};
    }
  }
  return std::nullopt;
}

}  // namespace ktune::plugin::hip
