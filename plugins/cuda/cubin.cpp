#include "plugins/cuda/cubin.hpp"

#include <algorithm>

#include "plugins/common/gpu/elf.hpp"

namespace ktune::plugin::cuda {
namespace {

using gpu::read_as;

/// The attributes of the .nv.info sections, under the names that cuobjdump gives them.
enum Attribute : uint8_t {
  max_threads = 0x05,
  reqntid = 0x10,
  frame_size = 0x11,
  min_stack_size = 0x12,
  regcount = 0x2f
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
    visit(record.attribute, gpu::slice(records, at, record.size));
    at += record.size;
  }
}

/// A block has 65,536 registers, in four equal parts that give them to warps 256 at a time.
int64_t threads_allowed_by(int64_t registers) {
  const int64_t per_warp = (std::max<int64_t>(registers, 1) * 32 + 255) / 256 * 256;
  return std::min<int64_t>(16384 / per_warp * 4 * 32, 1024);
}

int64_t static_shared_bytes(const gpu::Elf& elf, const std::string& symbol, int architecture) {
  const auto section = elf.section(".nv.shared." + symbol);
  if (!section) return 0;
  // From sm_90 on, the section begins with the kilobyte that the system keeps for itself.
  const int64_t reserved = architecture >= 90 ? 1024 : 0;
  return std::max<int64_t>(static_cast<int64_t>(section->sh_size) - reserved, 0);
}

}  // namespace

std::optional<ktune_resources> cubin_resources(std::string_view cubin, const std::string& symbol,
                                               int architecture) {
  constexpr unsigned char entry_flag = 0x10;
  const gpu::Elf elf(cubin);
  const std::vector<gpu::Elf::Symbol> symbols = elf.symbols(".symtab");
  const auto kernel = std::ranges::find(symbols, symbol, &gpu::Elf::Symbol::name);
  if (kernel == symbols.end() || (kernel->entry.st_other & entry_flag) == 0) return std::nullopt;

  ktune_resources resources{sizeof resources, -1, static_shared_bytes(elf, symbol, architecture),
                            -1, -1};
  const auto index = static_cast<uint32_t>(kernel - symbols.begin());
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
  return resources;
}

std::optional<ktune_resources> ptx_resources(std::string_view ptx, const std::string& symbol) {
  if (ptx.find(".entry " + symbol + '(') == std::string_view::npos) return std::nullopt;
  return ktune_resources{sizeof(ktune_resources), -1, -1, -1, -1};
}

}  // namespace ktune::plugin::cuda
