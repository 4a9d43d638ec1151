#include "worker/compiler.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "core/runtime/device/context.hpp"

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

/// A compile's result, with what the binary says of each kernel's parameters.
struct Received {
  Compiled compiled;
  std::vector<std::vector<std::uint32_t>> parameters;  ///< Offsets and sizes in turn.
};

void receive_binary(void* user, const ktune_compile_result* result) {
  auto& [compiled, parameters] = *static_cast<Received*>(user);
  compiled.code.assign(static_cast<const char*>(result->binary), result->binary_size);
  if (result->log != nullptr) compiled.log = result->log;
  for (std::size_t i = 0; i < compiled.kernels.size(); ++i) {
    const ktune_compiled_entry entry = completed(result->entries[i]);
    compiled.kernels[i].symbol = entry.symbol;
    if (entry.resources != nullptr) compiled.kernels[i].resources = to_resources(*entry.resources);
    parameters.emplace_back(entry.parameters, entry.parameters + 2 * entry.parameter_count);
  }
  compiled.system_files.assign(result->system_files,
                               result->system_files + result->system_file_count);
}

/// Where Clang saw another type than the compiler did, the compiler is right.
void confirm(Signature& kernel, const std::vector<std::uint32_t>& compiled) {
  // One that Clang could not make has no line, and is only there for the compiler to explain.
  if (compiled.empty() || kernel.line == 0) return;
  if (compiled.size() != 2 * kernel.parameters.size()) {
    throw PluginFailure(
        KTUNE_ERROR_COMPILE,
        fmt::format("{}:{}: error: ktune reads {} parameters of {}, and the compiler {}",
                    kernel.file, kernel.line, kernel.parameters.size(), kernel.name,
                    compiled.size() / 2));
  }
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    Parameter& parameter = kernel.parameters[i];
    const std::uint32_t size = compiled[2 * i + 1];
    parameter.offset = compiled[2 * i];
    if (size == (parameter.kind == Parameter::Kind::value ? parameter.type.size : sizeof(void*)))
      continue;
    parameter.kind = Parameter::Kind::value;
    parameter.type = {Scalar::other, size};
    parameter.layout = static_cast<std::uint32_t>(kernel.layouts.size());
    kernel.layouts.push_back({.name = parameter.spelling, .type = parameter.type});
  }
}

/// The request's parts that say how to compile. It points into its arguments.
ktune_compile_request plain_request(const CompilerSettings& compiler, Language language,
                                    const std::vector<const char*>& options) {
  auto plain = sized<ktune_compile_request>();
  plain.target = compiler.target.c_str();
  plain.language = static_cast<std::uint32_t>(language);
  plain.source = "";
  plain.options = options.data();
  plain.option_count = options.size();
  plain.fast_math = compiler.fast_math ? 1 : 0;
  plain.explicit_fma = compiler.explicit_fma ? 1 : 0;
  plain.compiler_path = compiler.path.c_str();
  plain.second_compiler = compiler.is_second ? 1 : 0;
  return plain;
}

/// Calls a function of the plugin's with the request, whose headers are on disk meanwhile.
void hand_over(const fs::path& scratch, const Backend& backend, const Compile& request,
               const std::function<ktune_error*(const ktune_compile_request*)>& function) {
  // The plugin finds its compiler while relative paths in the environment still mean what they did.
  describe_target(backend, request.compiler.target);
  const Unit& unit = request.unit;
  const WorkingFolder folder(scratch, steps_up(unit.headers));
  for (const UnitFile& header : unit.headers) {
    const fs::path path = header.name;
    if (path.has_parent_path()) fs::create_directories(path.parent_path());
    write_file(path, header.text);
  }

  const PointerArray<ktune_file> headers(unit.headers, [](const UnitFile& header) {
    return ktune_file{sizeof(ktune_file), header.name.c_str(), header.text.c_str()};
  });
  std::deque<std::vector<const char*>> types;
  const PointerArray<ktune_entry> entries(request.kernels, [&](const Signature& kernel) {
    ktune_entry entry{sizeof entry, request.name_of(kernel).c_str(), kernel.cooperates ? 1 : 0};
    if (types.size() < request.lowered.size()) {
      const LoweredKernel& lowered = request.lowered[types.size()];
      entry.cooperates = lowered.waits ? 1 : 0;
      entry.loops_obstacle = lowered.obstacle.c_str();
      entry.max_threads = lowered.max_threads;
    }
    std::vector<const char*>& own = types.emplace_back();
    for (const Parameter& parameter : kernel.parameters)
      own.push_back(parameter.kind == Parameter::Kind::value ? parameter.spelling.c_str()
                                                             : "void*");
    entry.parameter_types = own.data();
    entry.parameter_count = own.size();
    return entry;
  });
  const std::vector<const char*> options = c_strings(request.compiler.options);
  const std::vector<const char*> folders = c_strings(unit.include_folders);
  ktune_compile_request plain = plain_request(request.compiler, unit.language, options);
  plain.source = unit.source.c_str();
  plain.headers = headers.pointers.data();
  plain.header_count = headers.pointers.size();
  plain.entries = entries.pointers.data();
  plain.entry_count = entries.pointers.size();
  plain.include_folders = folders.data();
  plain.include_folder_count = folders.size();
  plain.max_registers = request.max_registers;
  plain.repeats = request.repeats ? 1 : 0;
  plain.macros_size = request.macros_size;
  plain.preamble_size = request.preamble_size;
  plain.loops = request.loops.c_str();
  check(function(&plain));
}

Received call_compiler(const fs::path& scratch, const Backend& backend, const Compile& request) {
  Received received;
  for (const Signature& kernel : request.kernels) received.compiled.kernels.push_back({kernel});
  hand_over(scratch, backend, request, [&](const ktune_compile_request* plain) {
    return backend.table().compile(plain, &received, receive_binary);
  });
  return received;
}

void receive_environment(void* user, const ktune_environment* given) {
  *static_cast<CompilerEnvironment*>(user) = environment_from(*given);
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
  auto [compiled, parameters] = call_compiler(scratch, backend, request);
  for (std::size_t i = 0; i < parameters.size(); ++i)
    confirm(compiled.kernels[i].signature, parameters[i]);
  return std::move(compiled);
}

void read_ahead_in(const fs::path& scratch, const Backend& backend, const Compile& request) {
  hand_over(scratch, backend, request, backend.table().read_ahead);
}

CompilerEnvironment describe_environment_in(const fs::path& scratch, const Backend& backend,
                                            const DescribeEnvironment& request) {
  describe_target(backend, request.compiler.target);
  const WorkingFolder folder(scratch);
  const std::vector<const char*> options = c_strings(request.compiler.options);
  const ktune_compile_request plain = plain_request(request.compiler, request.language, options);
  CompilerEnvironment environment;
  check(backend.table().describe_environment(&plain, &environment, receive_environment));
  return environment;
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
