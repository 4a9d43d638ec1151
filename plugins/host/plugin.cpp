// The host back end's table. All work is done by the time a call returns, so a context has no
// state, and there are no streams.
#include <fmt/core.h>
#include <ktune/plugin.h>

#include <cstdlib>
#include <cstring>

#include "plugins/common/failure.hpp"
#include "plugins/common/memory.hpp"
#include "plugins/host/compile/compile.hpp"
#include "plugins/host/compile/prelude.hpp"
#include "plugins/host/run/device.hpp"
#include "plugins/host/run/engine.hpp"
#include "plugins/host/target.hpp"

struct ktune_context {};

namespace ktune::plugin::host {
namespace {

/// Raise it with any change to the compiler's options, to the entries or to the binary's form. For
/// one that only CUDA and HIP sources can see, such as most in kernel/, raise ktune's
/// lowering_version.
constexpr std::uint32_t codegen_version = 3;

Module& unwrap(ktune_module* module) { return *reinterpret_cast<Module*>(module); }
Function& unwrap(ktune_function* function) { return *reinterpret_cast<Function*>(function); }

ktune_error* describe_target(const char* target, void* user,
                             void (*receive)(void*, const ktune_target_info*)) {
  return guarded([&] {
    auto info = sized<ktune_target_info>();
    info.name = find_target(target).name;
    const std::optional<Compiler> compiler = find_compiler();
    const std::string identity = compiler ? compiler->identity() : "";
    info.compiler = identity.c_str();
    const std::string predefines = fmt::format(
        "#define __KTUNE_HOST__ 1\n#if __KTUNE_LANGUAGE__ & {}\n{}#endif\n#if __KTUNE_LANGUAGE__ & "
        "{}\n{}#endif\n",
        KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP, gpu_predefines, int{KTUNE_LANGUAGE_HIP},
        hip_predefines);
    info.predefines = predefines.c_str();
    receive(user, &info);
  });
}

ktune_error* send_environment(const ktune_compile_request* request, void* user,
                              void (*receive)(void*, const ktune_environment*)) {
  return guarded([&] { describe_environment(completed(request)).send(user, receive); });
}

ktune_error* compile_request(const ktune_compile_request* request, void* user,
                             void (*receive)(void*, const ktune_compile_result*)) {
  return guarded([&] {
    const Compiled compiled = compile(completed(request));
    const std::size_t count = compiled.kernels.size();
    std::vector<std::string> symbols(count);
    std::vector<ktune_resources> resources(count);
    std::vector<ktune_compiled_entry> entries(count);
    std::vector<const ktune_compiled_entry*> entry_pointers(count);
    for (std::size_t i = 0; i < count; ++i) {
      symbols[i] = entry_symbol(i);
      resources[i] = compiled.kernels[i].resources();
      entries[i] = {sizeof(ktune_compiled_entry), symbols[i].c_str(), &resources[i]};
      entry_pointers[i] = &entries[i];
    }
    std::vector<const char*> files;
    files.reserve(compiled.system_files.size());
    for (const std::string& file : compiled.system_files) files.push_back(file.c_str());

    auto result = sized<ktune_compile_result>();
    result.binary = compiled.binary.data();
    result.binary_size = compiled.binary.size();
    result.log = compiled.log.c_str();
    result.entries = entry_pointers.data();
    result.system_files = files.data();
    result.system_file_count = files.size();
    receive(user, &result);
  });
}

void add_device_functions(ktune_plugin& table) {
  table.list_devices = [](void* user, void (*receive)(void*, const ktune_device_info*)) {
    return guarded([&] { describe_device(user, receive); });
  };
  table.open_context = [](std::uint32_t index, ktune_context** context) {
    return guarded([&] {
      if (index != 0) {
        throw Failure(KTUNE_ERROR_INVALID, "there is no host device " + std::to_string(index));
      }
      *context = new ktune_context;
    });
  };
  table.release_context = [](ktune_context* context) { delete context; };
  table.get_native = [](ktune_context*, ktune_native* native) {
    native->context = native->device = native->stream = nullptr;
  };
  table.get_property = [](ktune_context*, std::uint32_t property, std::uint64_t* value) {
    return guarded([&] {
      if (property != KTUNE_CONTEXT_FREE_BYTES) fail_on_property(property);
      *value = available_host_memory();
    });
  };
  table.create_stream = [](ktune_context*, ktune_stream* stream) {
    return guarded([&] { *stream = nullptr; });
  };
  table.release_stream = [](ktune_context*, ktune_stream) {};
  table.synchronize = [](ktune_context*, ktune_stream) -> ktune_error* { return nullptr; };
}

ktune_error* move_bytes(void* to, const void* from, std::size_t size) {
  if (size > 0) std::memmove(to, from, size);
  return nullptr;
}

void add_memory_functions(ktune_plugin& table) {
  table.allocate = [](ktune_context*, std::size_t size, ktune_memory* memory) {
    return guarded([&] { *memory = allocate_memory(size); });
  };
  table.release_memory = [](ktune_context*, ktune_memory memory) { std::free(memory); };
  table.write = [](ktune_context*, ktune_memory to, std::size_t offset, const void* from,
                   std::size_t size) {
    return move_bytes(static_cast<char*>(to) + offset, from, size);
  };
  table.read = [](ktune_context*, void* to, ktune_memory from, std::size_t offset,
                  std::size_t size) {
    return move_bytes(to, static_cast<const char*>(from) + offset, size);
  };
  table.copy = [](ktune_context*, ktune_memory to, ktune_memory from, std::size_t size) {
    return move_bytes(to, from, size);
  };
  table.copy_async = [](ktune_context*, ktune_memory to, ktune_memory from, std::size_t offset,
                        std::size_t size, ktune_stream) {
    return move_bytes(static_cast<char*>(to) + offset, static_cast<char*>(from) + offset, size);
  };
}

void add_module_functions(ktune_plugin& table) {
  table.load = [](ktune_context*, const void* binary, std::size_t size, ktune_module** module) {
    return guarded([&] {
      const Binary unpacked = Binary::unpack({static_cast<const char*>(binary), size});
      *module = reinterpret_cast<ktune_module*>(new Module(unpacked));
    });
  };
  table.release_module = [](ktune_module* module) { delete &unwrap(module); };
  table.get_function = [](ktune_module* module, const char* symbol, ktune_function** function) {
    return guarded(
        [&] { *function = reinterpret_cast<ktune_function*>(&unwrap(module).function(symbol)); });
  };
  table.get_resources = [](ktune_function* function, ktune_resources* resources) {
    return guarded([&] { *resources = unwrap(function).facts.resources(); });
  };
  table.get_parameter_size = [](ktune_function* function, std::uint32_t index) -> std::size_t {
    const __ktune::Entry& entry = *unwrap(function).entry;
    return index < entry.parameter_count ? entry.parameter_sizes[index] : 0;
  };
  table.get_variable = [](ktune_module* module, const char* name, ktune_memory* memory,
                          std::size_t* size) {
    return guarded([&] {
      const __ktune::Variable variable = unwrap(module).variable(name);
      *memory = variable.address;
      *size = variable.size;
    });
  };
  table.launch = [](ktune_function* function, const ktune_launch* request) {
    return guarded([&] { launch(unwrap(function), *request, nullptr); });
  };
  table.time_launch = [](ktune_function* function, const ktune_launch* request, double* time) {
    return guarded([&] { launch(unwrap(function), *request, time); });
  };
}

ktune_plugin make_table() {
  auto table = sized<ktune_plugin>();
  table.abi_version = KTUNE_PLUGIN_ABI_VERSION;
  table.name = "host";
  table.codegen_version = codegen_version;
  table.native_languages = KTUNE_LANGUAGE_C | KTUNE_LANGUAGE_CXX;
  table.languages = table.native_languages | KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP;
  table.features =
      KTUNE_PLUGIN_SURVIVES_FORK | KTUNE_PLUGIN_SINGLE_DEVICE | KTUNE_PLUGIN_TAKES_LOWERED;
  table.describe_target = describe_target;
  table.compile = compile_request;
  table.describe_environment = send_environment;
  add_device_functions(table);
  add_memory_functions(table);
  add_module_functions(table);
  return table;
}

}  // namespace
}  // namespace ktune::plugin::host

const ktune_plugin* ktune_get_plugin() {
  static const ktune_plugin table = ktune::plugin::host::make_table();
  return &table;
}
