// The table of functions: it turns handles into objects and exceptions into errors.

#include <ktune/plugin.h>

#include "plugins/opencl/compiler.hpp"
#include "plugins/opencl/discovery.hpp"
#include "plugins/opencl/drivers.hpp"
#include "plugins/opencl/handles.hpp"
#include "plugins/opencl/stripping.hpp"

namespace ktune::plugin::opencl {
namespace {

constexpr const char* scrubbed_variables[] = {
    // Clang, which most drivers hold, and the linker that PoCL runs.
    "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "CCC_OVERRIDE_OPTIONS",
    // PoCL. Variables that choose its devices or its cache folder stay.
    "POCL_BINARY_SPECIALIZE_WG", "POCL_EXTRA_BUILD_FLAGS", "POCL_FORCE_PARALLEL_OUTER_LOOP",
    "POCL_FULL_REPLICATION_THRESHOLD", "POCL_IGNORE_CL_STD", "POCL_KERNELLIB_NAME",
    "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", "POCL_OFFLINE_COMPILE", "POCL_VECTORIZER_*",
    "POCL_WILOOPS_*", "POCL_WORK_GROUP_*",
    // Oclgrind.
    "OCLGRIND_BUILD_OPTIONS", "OCLGRIND_INTERACTIVE", "OCLGRIND_PCH_DIR",
    // AMD, Intel and Mesa.
    "AMD_COMGR_DRIVER_OPTIONS_APPEND", "AMD_OCL_BUILD_OPTIONS*", "AMD_OCL_LINK_OPTIONS*",
    "AMD_OCL_SUBST_OBJFILE", "AMD_GPU_FORCE_SINGLE_FP_DENORM", "GPU_ENABLE_WAVE32_MODE",
    "GPU_ENABLE_WGP_MODE", "IGC_*", "CL_CONFIG_CPU_VECTORIZER_MODE", "CL_CONFIG_USE_VECTORIZER",
    "CLOVER_EXTRA_*", nullptr};

template <class Handle>
void destroy(Handle* handle) {
  const auto lock = object(handle).device().serialize();
  delete &object(handle);
}

void add_compiler(ktune_plugin& table) {
  table.describe_target = [](const char* target, void* user, auto receive) {
    return guarded([&] {
      const Device& device = device_for(target);
      const std::string compiler = device.compiler();
      const std::string predefines = device.predefines();
      const ktune_target_info info{sizeof info, device.target.c_str(), compiler.c_str(),
                                   predefines.c_str()};
      receive(user, &info);
    });
  };
  table.compile = [](const ktune_compile_request* request, void* user, auto receive) {
    return guarded([&] {
      const Compiled compiled = compile(completed(request));
      std::vector<ktune_compiled_entry> entries(request->entry_count);
      std::vector<const ktune_compiled_entry*> addresses(entries.size());
      for (std::size_t i = 0; i < entries.size(); ++i) {
        entries[i] = {sizeof entries[i], request->entries[i]->name, &compiled.resources[i]};
        addresses[i] = &entries[i];
      }
      const ktune_compile_result result{sizeof result, compiled.binary.data(),
                                        compiled.binary.size(), compiled.log.c_str(),
                                        addresses.data()};
      receive(user, &result);
    });
  };
  table.specialize = [](const ktune_specialize_request* request, void* user, auto receive) {
    return guarded([&] {
      const std::string binary = specialize(*request);
      receive(user, binary.data(), binary.size());
    });
  };
  table.strip = [](const void* bytes, size_t size, void* user, auto receive) {
    return guarded([&] {
      const std::string binary = stripped(Binary::unpack(bytes, size)).pack();
      receive(user, binary.data(), binary.size());
    });
  };
}

void add_devices(ktune_plugin& table) {
  table.list_devices = [](void* user, auto receive) {
    return guarded([&] {
      for (const Device& device : devices()) {
        const char* target = nullptr;
        const ktune_device_info info = device.info(&target);
        receive(user, &info);
      }
    });
  };
  table.list_drivers = [](void* user, auto receive) {
    return guarded([&] {
      for (const std::string& name : installed_drivers()) receive(user, name.c_str());
    });
  };
  table.check_driver = [](const char* name) { return guarded([&] { check_driver(name); }); };
  table.open_context = [](std::uint32_t index, ktune_context** context) {
    return guarded([&] {
      if (index >= devices().size()) {
        throw Failure(KTUNE_ERROR_INVALID, "there is no OpenCL device " + std::to_string(index));
      }
      const auto lock = devices()[index].serialize();
      *context = reinterpret_cast<ktune_context*>(new Context(devices()[index]));
    });
  };
  table.adopt_context = [](const ktune_native* native, std::uint32_t* index,
                           ktune_context** context) {
    return guarded([&] {
      const Adopted adopted(*native);
      const auto lock = adopted.device->serialize();
      *index = static_cast<std::uint32_t>(adopted.device - devices().data());
      *context = reinterpret_cast<ktune_context*>(
          new Context(*adopted.device, adopted.context, adopted.queue));
    });
  };
  table.release_context = destroy;
  table.get_native = [](ktune_context* context, ktune_native* native) {
    native->context = object(context).get();
    native->device = object(context).device().id;
    native->stream = object(context).queue();
  };
}

void add_memory_and_streams(ktune_plugin& table) {
  table.allocate = [](ktune_context* context, size_t size, ktune_memory* memory) {
    return with(context, [&](Context& self) { *memory = self.allocate(size); });
  };
  table.release_memory = [](ktune_context* context, ktune_memory memory) {
    const auto lock = object(context).device().serialize();
    Release()(buffer(memory));
  };
  table.write = [](ktune_context* context, ktune_memory to, size_t offset, const void* from,
                   size_t size) {
    return with(context, [&](Context& self) { self.write(buffer(to), offset, from, size); });
  };
  table.read = [](ktune_context* context, void* to, ktune_memory from, size_t offset, size_t size) {
    return with(context, [&](Context& self) { self.read(to, buffer(from), offset, size); });
  };
  table.copy = [](ktune_context* context, ktune_memory to, ktune_memory from, size_t size) {
    return with(context, [&](Context& self) { self.copy(buffer(to), buffer(from), size); });
  };
  table.create_stream = [](ktune_context* context, ktune_stream* stream) {
    return with(context, [&](Context& self) { *stream = self.create_stream(); });
  };
  table.release_stream = [](ktune_context* context, ktune_stream stream) {
    const auto lock = object(context).device().serialize();
    object(context).release_stream(static_cast<cl_command_queue>(stream));
  };
  table.synchronize = [](ktune_context* context, ktune_stream stream) {
    return with(context,
                [&](Context& self) { self.synchronize(static_cast<cl_command_queue>(stream)); });
  };
}

void add_kernels(ktune_plugin& table) {
  table.load = [](ktune_context* context, const void* binary, size_t size, ktune_module** module) {
    return with(context, [&](Context& self) {
      *module = reinterpret_cast<ktune_module*>(new Module(self, Binary::unpack(binary, size)));
    });
  };
  table.release_module = destroy;
  table.get_function = [](ktune_module* module, const char* symbol, ktune_function** function) {
    return with(module, [&](Module& self) {
      *function = reinterpret_cast<ktune_function*>(&self.function(symbol));
    });
  };
  table.get_resources = [](ktune_function* function, ktune_resources* resources) {
    return with(function, [&](Function& self) { *resources = self.resources(); });
  };
  table.get_native_function = [](ktune_function* function) -> void* {
    return object(function).get();
  };
  table.launch = [](ktune_function* function, const ktune_launch* launch) {
    return with(function, [&](Function& self) { self.launch(*launch); });
  };
  table.time_launch = [](ktune_function* function, const ktune_launch* launch, double* time) {
    return with(function, [&](Function& self) { *time = self.time(*launch, 1); });
  };
  table.time_launches = [](ktune_function* function, const ktune_launch* launch,
                           std::uint32_t count, double* time) {
    return with(function, [&](Function& self) { *time = self.time(*launch, count); });
  };
}

ktune_plugin make_table() {
  auto table = sized<ktune_plugin>();
  table.abi_version = KTUNE_PLUGIN_ABI_VERSION;
  table.name = "opencl";
  table.codegen_version = 2;
  table.languages = table.native_languages = KTUNE_LANGUAGE_OPENCL;
  table.features = KTUNE_PLUGIN_COMPILES_IN_DRIVER | KTUNE_PLUGIN_OPAQUE_MEMORY;
  table.scrubbed_variables = scrubbed_variables;
  add_compiler(table);
  add_devices(table);
  add_memory_and_streams(table);
  add_kernels(table);
  add_properties(table);
  add_transfers(table);
  add_events(table);
  add_images(table);
  return table;
}

}  // namespace
}  // namespace ktune::plugin::opencl

const ktune_plugin* ktune_get_plugin() {
  static const ktune_plugin table = ktune::plugin::opencl::make_table();
  return &table;
}
