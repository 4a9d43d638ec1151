#include "plugins/hip/code_object.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/system/elf.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/rtc.hpp"

namespace ktune::plugin::hip {
namespace {

/// The MessagePack document that describes the kernels.
std::string_view metadata_in(std::string_view notes) {
  constexpr uint32_t amdgpu_metadata = 32;
  if (const auto metadata = find_note(notes, "AMDGPU", amdgpu_metadata)) return *metadata;
  throw Failure(KTUNE_ERROR_COMPILE,
                "with these options the compiler makes no code object of version 3 or later");
}

gpu::CompiledEntry entry_of(const nlohmann::json& kernel) {
  const auto number = [&](const char* key) { return kernel.value(key, int64_t{-1}); };
  gpu::CompiledEntry entry{
      kernel.at(".name").get<std::string>(),
      {sizeof(ktune_resources), number(".vgpr_count"), number(".group_segment_fixed_size"),
       number(".private_segment_fixed_size"), number(".max_flat_workgroup_size")}};
  for (const nlohmann::json& argument : kernel.value(".args", nlohmann::json::array())) {
    if (argument.value(".value_kind", std::string()).starts_with("hidden")) continue;
    for (const char* key : {".offset", ".size"})
      entry.parameters.push_back(argument.value(key, 0U));
  }
  return entry;
}

/// The address that each variable holds, by its name.
std::map<std::string_view, uint64_t> pointers_in(const Elf& elf,
                                                 const std::vector<Elf::Symbol>& symbols) {
  std::map<uint64_t, uint64_t> held;
  for (const Elf64_Rela& relocation : elf.items<Elf64_Rela>(".rela.dyn")) {
    // A relative relocation names symbol 0, whose value is 0.
    held[relocation.r_offset] =
        symbols.at(ELF64_R_SYM(relocation.r_info)).entry.st_value + relocation.r_addend;
  }
  std::map<std::string_view, uint64_t> pointers;
  for (const auto& [name, entry] : symbols) {
    if (held.contains(entry.st_value)) pointers[name] = held[entry.st_value];
  }
  return pointers;
}

}  // namespace

std::vector<gpu::CompiledEntry> entries_in(std::string_view code,
                                           const ktune_compile_request& request) {
  if (!Elf::has_magic(code))
    throw Failure(KTUNE_ERROR_COMPILE,
                  "with these options the compiler makes nothing that can be loaded");
  if (request.entry_count == 0) return {};
  const Elf elf(code);
  const auto metadata = nlohmann::json::from_msgpack(metadata_in(elf.contents(".note")));
  std::map<std::string, gpu::CompiledEntry, std::less<>> by_name;
  for (const nlohmann::json& kernel : metadata.value("amdhsa.kernels", nlohmann::json::array()))
    by_name[kernel.at(".name").get<std::string>()] = entry_of(kernel);
  const std::vector<Elf::Symbol> symbols = elf.symbols(".dynsym");
  std::map<uint64_t, const gpu::CompiledEntry*> by_address;
  for (const auto& [name, entry] : symbols) {
    if (const auto kernel = by_name.find(name); kernel != by_name.end())
      by_address[entry.st_value] = &kernel->second;
  }
  const auto pointers = pointers_in(elf, symbols);
  std::vector<gpu::CompiledEntry> entries;
  for (std::size_t i = 0; i < request.entry_count; ++i) {
    const auto pointer = pointers.find(gpu::pointer_name(i));
    if (pointer == pointers.end() || !by_address.contains(pointer->second))
      gpu::fail_as_no_kernel(request.entries[i]->name);
    entries.push_back(*by_address[pointer->second]);
  }
  return entries;
}

}  // namespace ktune::plugin::hip
