#include "plugins/common/gpu/table.hpp"

#include <fmt/core.h>

#include "plugins/common/chosen_compiler.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/compiler.hpp"
#include "plugins/common/gpu/context.hpp"
#include "plugins/common/gpu/graphs.hpp"
#include "plugins/common/gpu/streams.hpp"
#include "plugins/common/gpu/timing.hpp"
#include "plugins/common/strings.hpp"

namespace ktune::plugin::gpu {
namespace {

template <class Result>
using Receive = void (*)(void* user, const Result* result);

ktune_error* send_target(const char* name, void* user, Receive<ktune_target_info> receive) {
  return guarded([&] {
    const Target target = describe_target(name);
    auto info = sized<ktune_target_info>();
    info.name = target.name.c_str();
    info.compiler = target.compiler.c_str();
    info.predefines = target.predefines.c_str();
    info.compiler_path = target.compiler_path.c_str();
    info.specific = target.specific.empty() ? nullptr : target.specific.c_str();
    info.specific_words = target.specific_words;
    receive(user, &info);
  });
}

ktune_error* send_second_compiler(const char* target, void* user,
                                  Receive<ktune_compiler_info> receive) {
  return guarded([&] {
    const SecondCompiler compiler = describe_second_compiler(target);
    const ktune_compiler_info info{sizeof info, compiler.identity.c_str(), compiler.path.c_str(),
                                   compiler.remedy.c_str()};
    receive(user, &info);
  });
}

CompilerFunctions compiler_for(const ktune_compile_request& request) {
  if (request.language != KTUNE_LANGUAGE_CUDA && request.language != KTUNE_LANGUAGE_HIP) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED, "this back end compiles only CUDA and HIP sources");
  }
  return compilers()[request.second_compiler != 0 ? 1 : 0];
}

ktune_error* send_environment(const ktune_compile_request* given, void* user,
                              Receive<ktune_environment> receive) {
  return guarded([&] {
    const ktune_compile_request request = completed(given);
    const CompilerFunctions compiler = compiler_for(request);
    with_chosen_compiler(compiler.variable, compiler.describe_environment, request)
        .send(user, receive);
  });
}

ktune_error* read_ahead(const ktune_compile_request* given) {
  return guarded([&] { compilers()[0].read_ahead(completed(given)); });
}

ktune_error* send_binary(const ktune_compile_request* given, void* user,
                         Receive<ktune_compile_result> receive) {
  return guarded([&] {
    const ktune_compile_request request = completed(given);
    const CompilerFunctions compiler = compiler_for(request);
    const Compiled compiled = with_chosen_compiler(compiler.variable, compiler.compile, request);
    std::vector<ktune_compiled_entry> entries(compiled.entries.size());
    std::vector<const ktune_compiled_entry*> entry_pointers(entries.size());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const CompiledEntry& entry = compiled.entries[i];
      entries[i] = {sizeof(ktune_compiled_entry), entry.symbol.c_str(), &entry.resources,
                    entry.parameters.empty() ? nullptr : entry.parameters.data(),
                    entry.parameters.size() / 2};
      entry_pointers[i] = &entries[i];
    }
    const std::vector<const char*> system_files = pointers_to(compiled.system_files);
    auto result = sized<ktune_compile_result>();
    result.binary = compiled.binary.data();
    result.binary_size = compiled.binary.size();
    result.log = compiled.log.c_str();
    result.entries = entry_pointers.data();
    result.system_files = system_files.data();
    result.system_file_count = system_files.size();
    receive(user, &result);
  });
}

ktune_error* send_devices(void* user, Receive<ktune_device_info> receive) {
  return guarded([&] {
    const Driver& driver = started_driver();
    for (uint32_t index = 0, count = driver.device_count(); index < count; ++index) {
      const Device device = driver.describe(index);
      const std::vector<const char*> targets = pointers_to(device.targets);
      ktune_device_info info = device.limits;
      info.struct_size = sizeof info;
      info.name = device.name.c_str();
      info.vendor = device.vendor.c_str();
      info.driver = device.driver.c_str();
      info.pci_address = device.pci_address.c_str();
      info.targets = targets.data();
      info.target_count = targets.size();
      info.type = KTUNE_DEVICE_GPU;
      receive(user, &info);
    }
  });
}

void add_contexts(ktune_plugin& table) {
  table.open_context = [](uint32_t index, ktune_context** context) {
    return guarded([&] { *context = new ktune_context(index); });
  };
  table.adopt_context = [](const ktune_native* native, uint32_t* index, ktune_context** context) {
    return guarded([&] {
      *context = new ktune_context(*native);
      *index = (*context)->binding.index;
    });
  };
  table.release_context = [](ktune_context* context) { delete context; };
  table.get_native = [](ktune_context* context, ktune_native* native) {
    native->context = context->binding.native.context;
    native->device = context->binding.native.device;
    native->stream = context->binding.native.stream;
  };
  table.create_stream = [](ktune_context* context, ktune_stream* stream) {
    return guarded([&] {
      const Entered entered = context->enter();
      *stream = context->driver.create_stream(false);
    });
  };
  table.release_stream = [](ktune_context* context, ktune_stream stream) {
    context->release_stream(stream);
  };
  table.synchronize = [](ktune_context* context, ktune_stream stream) {
    return guarded([&] {
      const Entered entered = context->enter();
      context->wait(stream);
    });
  };
}

void add_memory(ktune_plugin& table) {
  table.allocate = [](ktune_context* context, size_t size, ktune_memory* memory) {
    return guarded([&] {
      if (size == 0) throw Failure(KTUNE_ERROR_INVALID, "cannot allocate 0 bytes");
      // The drivers round the size up, and call one that then overflows invalid.
      if (size > PTRDIFF_MAX / 2) {
        throw Failure(KTUNE_ERROR_OUT_OF_MEMORY,
                      fmt::format("cannot allocate {} bytes: no device has so much", size));
      }
      const Entered entered = context->enter();
      *memory = context->driver.allocate(size);
    });
  };
  table.release_memory = [](ktune_context* context, ktune_memory memory) {
    context->release_memory(memory);
  };
  table.write = [](ktune_context* context, ktune_memory to, size_t offset, const void* from,
                   size_t size) {
    return guarded(
        [&] { context->copy(static_cast<char*>(to) + offset, from, size, Direction::to_device); });
  };
  table.read = [](ktune_context* context, void* to, ktune_memory from, size_t offset, size_t size) {
    return guarded(
        [&] { context->copy(to, static_cast<char*>(from) + offset, size, Direction::to_host); });
  };
  table.copy = [](ktune_context* context, ktune_memory to, ktune_memory from, size_t size) {
    return guarded([&] { context->copy(to, from, size, Direction::within_device); });
  };
}

void add_modules(ktune_plugin& table) {
  table.load = [](ktune_context* context, const void* binary, size_t size, ktune_module** module) {
    return guarded([&] {
      *module = new ktune_module(*context, std::string(static_cast<const char*>(binary), size));
    });
  };
  table.release_module = [](ktune_module* module) { delete module; };
  table.get_function = [](ktune_module* module, const char* symbol, ktune_function** function) {
    return guarded([&] { *function = &module->function(symbol); });
  };
  table.get_resources = [](ktune_function* function, ktune_resources* resources) {
    return guarded([&] {
      const Entered entered = function->context.enter();
      *resources = function->context.driver.resources(function->handle);
    });
  };
  table.get_parameter_size = [](ktune_function* function, uint32_t index) {
    size_t size = 0;
    discard(guarded([&] {
      const Entered entered = function->context.enter();
      size = function->context.driver.parameter_size(function->handle, index);
    }));
    return size;
  };
  table.get_native_function = [](ktune_function* function) { return function->handle; };
  table.get_variable = [](ktune_module* module, const char* name, ktune_memory* memory,
                          size_t* size) {
    return guarded([&] {
      const Variable variable = module->variable(name);
      *memory = variable.memory;
      *size = variable.size;
    });
  };
}

void add_launches(ktune_plugin& table) {
  table.launch = [](ktune_function* function, const ktune_launch* launch) {
    return guarded([&] {
      if (launch->struct_size < sizeof *launch) [[unlikely]]
        return function->launch(completed(launch));
      function->launch(*launch);
    });
  };
  table.time_launch = [](ktune_function* function, const ktune_launch* launch, double* time) {
    return guarded([&] { *time = time_rounds(&function, &launch, 1, 1, launch->stream); });
  };
  table.time_launches = [](ktune_function* function, const ktune_launch* launch, uint32_t count,
                           double* time) {
    return guarded([&] { *time = time_rounds(&function, &launch, 1, count, launch->stream); });
  };
  table.time_sequence = [](ktune_function* const* functions, const ktune_launch* const* launches,
                           size_t count, uint32_t repeats, double* time) {
    return guarded([&] { *time = time_rounds(functions, launches, count, repeats, nullptr); });
  };
  table.count_resident = [](ktune_function* function, const ktune_launch* launch,
                            uint64_t* blocks) {
    return guarded([&] { *blocks = function->count_resident(completed(launch)); });
  };
}

void add_descriptors(ktune_plugin& table) {
  table.encode_tensor_map = [](ktune_context* context, const ktune_tensor_map_info* info,
                               void* map) {
    return guarded([&] {
      const Entered entered = context->enter();
      context->driver.encode_tensor_map(completed(info), map);
    });
  };
  table.create_texture = [](ktune_context* context, const ktune_texture_info* info,
                            void** texture) {
    return guarded([&] {
      const Entered entered = context->enter();
      *texture = context->driver.create_texture(completed(info));
    });
  };
  table.release_texture = [](ktune_context* context, void* texture) {
    context->release_texture(texture);
  };
}

}  // namespace

ktune_plugin make_table(const char* name, uint32_t native_language) {
  auto table = sized<ktune_plugin>();
  table.abi_version = KTUNE_PLUGIN_ABI_VERSION;
  table.name = name;
  table.codegen_version = codegen_version();
  table.languages = KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP;
  table.native_languages = native_language;
  table.scrubbed_variables = scrubbed_variables();
  table.describe_target = send_target;
  table.compile = send_binary;
  table.describe_environment = send_environment;
  table.usual_target = usual_target();
  table.compiler_names[0] = compilers()[0].name;
  table.compiler_names[1] = compilers()[1].name;
  table.describe_second_compiler = send_second_compiler;
  if (compilers()[0].read_ahead != nullptr) table.read_ahead = read_ahead;
  table.list_devices = send_devices;
  add_contexts(table);
  add_memory(table);
  add_modules(table);
  add_launches(table);
  add_descriptors(table);
  add_graphs(table);
  add_properties(table);
  add_transfers(table);
  add_events(table);
  return table;
}

}  // namespace ktune::plugin::gpu
