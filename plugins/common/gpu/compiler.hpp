#pragma once

#include <ktune/plugin.h>

#include <string>
#include <string_view>
#include <vector>

/// The compiling half of a GPU plugin. Each plugin links one definition of these.
namespace ktune::plugin::gpu {

struct Target {
  std::string name;
  std::string compiler;
  std::string predefines;
};

struct CompiledEntry {
  std::string symbol;
  ktune_resources resources{};
};

struct Compiled {
  std::string binary;
  std::string log;
  std::vector<CompiledEntry> entries;
  std::vector<std::string> system_files;
};

Target describe_target(std::string_view name);
Compiled compile(const ktune_compile_request& request);

/// ktune_plugin.codegen_version. It covers the stand-in headers too.
uint32_t codegen_version();
/// ktune_plugin.scrubbed_variables
const char* const* scrubbed_variables();

}  // namespace ktune::plugin::gpu
