#include "plugins/cuda/cubin.hpp"

#include <algorithm>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::cuda {
namespace {

/// The attributes of the .nv.info sections, under the names that cuobjdump gives them.
enum Attribute : uint8_t {
  max_threads = 0x05,
  reqntid = 0x10,
  frame_size = 0x11,
  min_stack_size = 0x12,
  kparam_info = 0x17,
  regcount = 0x2f,
  kparam_info_v2 = 0x45
};

/// Calls `visit(attribute, value)` for each record that has a value of its own length.
template <class Visit>
void for_each_attribute(std::string_view records, const Visit& visit) {
  struct Record {
    uint8_t format, attribute;
    uint16_t size;
  };
  constexpr uint8_t sized_format = 4;
  for (std::size_t at = 0; at < records.size();) {
    const auto record = read_as<Record>(records, at);
    at += sizeof record;
    if (record.format != sized_format) continue;
    visit(record.attribute, slice(records, at, record.size));
    at += record.size;
  }
}

/// A block has 65,536 registers, in four equal parts that give them to warps 256 at a time.
int64_t threads_allowed_by(int64_t registers) {
  const int64_t per_warp = (std::max<int64_t>(registers, 1) * 32 + 255) / 256 * 256;
  return std::min<int64_t>(16384 / per_warp * 4 * 32, 1024);
}

int64_t static_shared_bytes(const Elf& elf, const std::string& symbol, int architecture) {
  const auto section = elf.section(".nv.shared." + symbol);
  if (!section) return 0;
  // From sm_90 on, the section begins with the kilobyte that the system keeps for itself.
  const int64_t reserved = architecture >= 90 ? 1024 : 0;
  return std::max<int64_t>(static_cast<int64_t>(section->sh_size) - reserved, 0);
}

/// Offsets and sizes in turn. The second form is for kernels with more than 4 KiB of them.
std::vector<uint32_t> parameters_in(std::string_view records) {
  std::vector<uint32_t> parameters;
  for_each_attribute(records, [&](uint8_t attribute, std::string_view value) {
    if (attribute != kparam_info && attribute != kparam_info_v2) return;
    const std::size_t at = 2 * std::size_t{read_as<uint16_t>(value, 4)};
    parameters.resize(std::max(parameters.size(), at + 2));
    parameters[at] = read_as<uint16_t>(value, 6);
    parameters[at + 1] =
        attribute == kparam_info ? read_as<uint32_t>(value, 8) >> 18 : read_as<uint16_t>(value, 8);
  });
  return parameters;
}

}  // namespace

Output::Output(std::string_view bytes, const Architecture& architecture)
    : bytes_(bytes), architecture_(architecture.number) {
  if (!architecture.is_ptx) symbols_ = cubin_.emplace(bytes).symbols(".symtab");
}

std::optional<gpu::CompiledEntry> Output::kernel(const std::string& symbol) const {
  if (!cubin_) {
    if (!contains(bytes_, ".entry " + symbol + '(')) return std::nullopt;
    return gpu::CompiledEntry{symbol, {sizeof(ktune_resources), -1, -1, -1, -1}};
  }
  constexpr unsigned char entry_flag = 0x10;
  const Elf& elf = *cubin_;
  const auto kernel = std::ranges::find(symbols_, symbol, &Elf::Symbol::name);
  if (kernel == symbols_.end() || (kernel->entry.st_other & entry_flag) == 0) return std::nullopt;

  ktune_resources resources{sizeof resources, -1, static_shared_bytes(elf, symbol, architecture_),
                            -1, -1};
  const auto index = static_cast<uint32_t>(kernel - symbols_.begin());
  for_each_attribute(elf.contents(".nv.info"), [&](uint8_t attribute, std::string_view value) {
    if (value.size() != 8 || read_as<uint32_t>(value, 0) != index) return;
    // A stack size is -1 where recursion leaves it open.
    const int64_t number = read_as<int32_t>(value, 4);
    if (attribute == regcount) resources.registers = number;
    if (attribute == frame_size || attribute == min_stack_size) {
      resources.local_bytes = std::max(resources.local_bytes, number);
    }
  });
  resources.max_threads = threads_allowed_by(resources.registers);
  for_each_attribute(elf.contents(".nv.info." + symbol),
                     [&](uint8_t attribute, std::string_view value) {
                       if (attribute != max_threads && attribute != reqntid) return;
                       int64_t threads = 1;
                       for (std::size_t at = 0; at < value.size(); at += 4)
                         threads *= read_as<uint32_t>(value, at);
                       resources.max_threads = std::min(resources.max_threads, threads);
                     });
  return gpu::CompiledEntry{symbol, resources, parameters_in(elf.contents(".nv.info." + symbol))};
}

void fail_with(const std::string& log, const Architecture& architecture) {
  // ptxas says the first, and libcu++ calls a function with the second in its name.
  const bool lacks_feature =
      contains(log, "not supported on .target") || contains(log, "_is_not_supported_before_SM_");
  // The closing count of errors names the program, which is none of the user's files.
  const std::size_t count = log.find(" detected in the compilation of ");
  throw Failure(lacks_feature && architecture.has_specific_form() ? KTUNE_ERROR_SPECIFIC_TARGET
                                                                  : KTUNE_ERROR_COMPILE,
                log.substr(0, count == std::string::npos ? count : log.rfind('\n', count) + 1));
}

}  // namespace ktune::plugin::cuda
