#pragma once

#include <ktune/plugin.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugins/common/environment.hpp"

/// The compiling half of a GPU plugin. Each plugin links one definition of these.
namespace ktune::plugin::gpu {

/// A ktune_target_info.
struct Target {
  std::string name;
  std::string compiler;
  std::string predefines;
  std::string compiler_path;
  std::string specific;
  const char* specific_words = "";
};

/// A ktune_compiler_info.
struct SecondCompiler {
  std::string identity;
  std::string path;
  std::string remedy;
};

struct CompiledEntry {
  std::string symbol;
  ktune_resources resources{};
  std::vector<uint32_t> parameters;  ///< Offsets and sizes in turn. Empty if they are not known.
};

struct Compiled {
  std::string binary;
  std::string log;
  std::vector<CompiledEntry> entries;
  std::vector<std::string> system_files;
};

/// One of a back end's two compilers.
struct CompilerFunctions {
  const char* name;
  const char* variable;  ///< The one that names its file.
  Environment (*describe_environment)(const ktune_compile_request& request);
  Compiled (*compile)(const ktune_compile_request& request);
  void (*read_ahead)(const ktune_compile_request& request) = nullptr;
};

/// The run-time compiler, and the one for whole programs.
std::array<CompilerFunctions, 2> compilers();
Target describe_target(std::string_view name);
SecondCompiler describe_second_compiler(std::string_view target);

/// ktune_plugin.usual_target
const char* usual_target();
/// ktune_plugin.codegen_version. It covers the stand-in headers too.
uint32_t codegen_version();
/// ktune_plugin.scrubbed_variables
const char* const* scrubbed_variables();

}  // namespace ktune::plugin::gpu
