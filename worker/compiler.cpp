#include "worker/compiler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "core/device/context.hpp"
#include "core/translate/opencl/opencl.hpp"

namespace ktune::detail {
namespace {

/// An array of the plugin interface: pointers to items, which this owns.
template <class Item>
struct PointerArray {
  template <class From, class Convert>
  PointerArray(const std::vector<From>& from, Convert convert) {
    items.reserve(from.size());
    for (const From& each : from) pointers.push_back(&items.emplace_back(convert(each)));
  }

  std::vector<Item> items;
  std::vector<const Item*> pointers;
};

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

std::size_t steps_up(const std::vector<UnitFile>& headers) {
  std::size_t most = 0;
  for (const UnitFile& header : headers) {
    most = std::max<std::size_t>(most, std::ranges::count(fs::path(header.name), ".."));
  }
  return most;
}

void receive_binary(void* user, const ktune_compile_result* result) {
  Compiled& compiled = *static_cast<Compiled*>(user);
  compiled.code.assign(static_cast<const char*>(result->binary), result->binary_size);
  if (result->log != nullptr) compiled.log = result->log;
  for (std::size_t i = 0; i < compiled.kernels.size(); ++i) {
    const ktune_compiled_entry& entry = *result->entries[i];
    compiled.kernels[i].symbol = entry.symbol;
    if (entry.resources != nullptr) compiled.kernels[i].resources = to_resources(*entry.resources);
  }
  compiled.system_files.assign(result->system_files,
                               result->system_files + result->system_file_count);
}

Compiled compile_translation(const fs::path& scratch, const Backend& backend, Compile request) {
  const std::vector<Signature> kernels = request.kernels;
  request.unit = {Language::cuda, {}, translate_opencl(request.unit)};
  for (Signature& kernel : request.kernels) kernel.name = translated_entry(kernel.name);
  Compiled compiled = compile_in(scratch, backend, request);
  for (std::size_t i = 0; i < kernels.size(); ++i) compiled.kernels[i].signature = kernels[i];
  return compiled;
}

}  // namespace

WorkingFolder::WorkingFolder(const fs::path& scratch, std::size_t depth)
    : top_(scratch / "unit"), before_(open(".", O_PATH | O_CLOEXEC)) {
  fs::path folder = top_;
  for (std::size_t level = 0; level < depth; ++level) folder /= "ktune";
  fs::create_directories(folder);
  fs::current_path(folder);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
WorkingFolder::~WorkingFolder() {
  [[maybe_unused]] const int moved = fchdir(before_.get());
  std::error_code ignored;
  fs::remove_all(top_, ignored);
}

Compiled compile_in(const fs::path& scratch, const Backend& backend, const Compile& request) {
  if (needs_translation(request.unit.language, backend.table()))
    return compile_translation(scratch, backend, request);
  // The plugin finds its compiler while relative paths in the environment still mean what they did.
  describe_target(backend, request.target);
  const InspectRequest& unit = request.unit;
  const WorkingFolder folder(scratch, steps_up(unit.headers));
  for (const UnitFile& header : unit.headers) {
    const fs::path path = header.name;
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
    write_file(path, header.text);
  }

  const PointerArray<ktune_file> headers(unit.headers, [](const UnitFile& header) {
    return ktune_file{sizeof(ktune_file), header.name.c_str(), header.text.c_str()};
  });
  const PointerArray<ktune_entry> entries(request.kernels, [](const Signature& kernel) {
    return ktune_entry{sizeof(ktune_entry), kernel.name.c_str(), kernel.cooperates ? 1 : 0};
  });
  const std::vector<const char*> options = c_strings(request.options);
  const std::vector<const char*> folders = c_strings(unit.include_folders);
  const ktune_compile_request plain{sizeof plain,
                                    request.target.c_str(),
                                    static_cast<std::uint32_t>(unit.language),
                                    unit.source.c_str(),
                                    headers.pointers.data(),
                                    headers.pointers.size(),
                                    options.data(),
                                    options.size(),
                                    entries.pointers.data(),
                                    entries.pointers.size(),
                                    folders.data(),
                                    folders.size(),
                                    request.max_registers,
                                    request.fast_math ? 1U : 0U};
  Compiled compiled;
  for (const Signature& kernel : request.kernels) compiled.kernels.push_back({kernel});
  check(backend.table().compile(&plain, &compiled, receive_binary));
  return compiled;
}

std::string specialize_in(const fs::path& scratch, const Backend& backend,
                          const Specialize& request) {
  describe_target(backend, request.target);
  const WorkingFolder folder(scratch);
  std::vector<std::uint32_t> blocks;
  for (const BlockSize& block : request.blocks)
    blocks.insert(blocks.end(), block.begin(), block.end());
  const ktune_specialize_request plain{sizeof plain,        request.target.c_str(),
                                       request.code.data(), request.code.size(),
                                       blocks.data(),       request.blocks.size()};
  std::string code;
  check(backend.table().specialize(
      &plain, &code, [](void* user, const void* binary, std::size_t size) {
        static_cast<std::string*>(user)->assign(static_cast<const char*>(binary), size);
      }));
  return code;
}

}  // namespace ktune::detail
