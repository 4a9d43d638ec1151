#pragma once

// What a worker can be asked about devices and compilers. The tuner adds its own requests.

#include <array>
#include <string>
#include <vector>

#include "base/fields.hpp"
#include "core/runtime/workers/worker.hpp"
#include "core/work/source/lowering.hpp"

namespace ktune::detail {

struct ListDevices {
  static constexpr Operation operation = Operation::list_devices;
  using Reply = std::vector<DeviceInfo>;
  bool all = true;
};
KTUNE_FIELDS(ListDevices, v.all)

/// For a plugin that has list_drivers.
struct CheckDriver {
  static constexpr Operation operation = Operation::check_driver;
  using Reply = Done;
  std::string name;
};
KTUNE_FIELDS(CheckDriver, v.name)

struct TargetInfo {
  std::string name;  ///< Canonical, without the back end in front.
  std::string compiler;
  std::string predefines;
  std::string compiler_path;
  std::string specific;  ///< As in a ktune_target_info, but with the back end in front.
  std::vector<std::string> specific_words;
};
KTUNE_FIELDS(TargetInfo, v.name, v.compiler, v.predefines, v.compiler_path, v.specific,
             v.specific_words)

struct DescribeTarget {
  static constexpr Operation operation = Operation::describe_target;
  using Reply = TargetInfo;
  std::string name;
};
KTUNE_FIELDS(DescribeTarget, v.name)

/// Asks the plugin in this process.
TargetInfo describe_target(const Backend& backend, const std::string& name);

/// A ktune_compiler_info.
struct SecondCompiler {
  std::string identity;  ///< Empty if it is not installed, or the back end has none.
  std::string path;
  std::string remedy;
};
KTUNE_FIELDS(SecondCompiler, v.identity, v.path, v.remedy)

struct DescribeSecondCompiler {
  static constexpr Operation operation = Operation::describe_second_compiler;
  using Reply = SecondCompiler;
  std::string target;
};
KTUNE_FIELDS(DescribeSecondCompiler, v.target)

/// Asks the plugin in this process.
SecondCompiler describe_second_compiler(const Backend& backend, const std::string& target);

/// Which compiler, and how it is set.
struct CompilerSettings {
  std::string target;
  bool is_second = false;
  std::string path;
  std::vector<std::string> options;
  bool fast_math = false;
  bool explicit_fma = false;  ///< As in a ktune_compile_request.
};
KTUNE_FIELDS(CompilerSettings, v.target, v.is_second, v.path, v.options, v.fast_math,
             v.explicit_fma)

struct DescribeEnvironment {
  static constexpr Operation operation = Operation::describe_environment;
  using Reply = CompilerEnvironment;
  CompilerSettings compiler;
  Language language = Language::cuda;
};
KTUNE_FIELDS(DescribeEnvironment, v.compiler, v.language)

struct LoadFrontend {
  static constexpr Operation operation = Operation::load_frontend;
  using Reply = Done;
  bool now = true;
};
KTUNE_FIELDS(LoadFrontend, v.now)

struct Inspect : InspectRequest {
  static constexpr Operation operation = Operation::inspect;
  using Reply = Inspection;
};
template <class Archive>
void fields(Archive& archive, const Inspect& inspect) {
  fields(archive, static_cast<const InspectRequest&>(inspect));
}

struct Lower : LowerRequest {
  static constexpr Operation operation = Operation::lower;
  using Reply = Lowering;
};
template <class Archive>
void fields(Archive& archive, const Lower& lower) {
  fields(archive, static_cast<const LowerRequest&>(lower));
}

struct CompiledKernel {
  Signature signature;
  std::string symbol;  ///< Empty if it cannot be launched.
  Resources resources;
  std::string refusal;  ///< The error, if it could not be translated though others could.
};
KTUNE_FIELDS(CompiledKernel, v.signature, v.symbol, v.resources, v.refusal)

struct Compiled {
  std::string code;
  std::string log;
  std::vector<CompiledKernel> kernels;
  std::vector<std::string> system_files;
};
KTUNE_FIELDS(Compiled, v.code, v.log, v.kernels, v.system_files)

struct Compile {
  static constexpr Operation operation = Operation::compile;
  using Reply = Compiled;
  Unit unit;
  CompilerSettings compiler;
  std::vector<Signature> kernels;
  std::uint32_t max_registers = 0;
  std::uint64_t macros_size = 0;  ///< These three as in a ktune_compile_request.
  std::uint64_t preamble_size = 0;
  bool repeats = false;
  std::map<std::string, std::string> expressions;  ///< As in an Inspection.
  std::string loops;                               ///< These two as in a Lowering.
  std::vector<LoweredKernel> lowered;

  /// As ktune_entry.name.
  const std::string& name_of(const Signature& kernel) const {
    const auto cast = expressions.find(kernel.name);
    return cast == expressions.end() ? kernel.name : cast->second;
  }
};
KTUNE_FIELDS(Compile, v.unit, v.compiler, v.kernels, v.max_registers, v.macros_size,
             v.preamble_size, v.repeats, v.expressions, v.loops, v.lowered)

/// The plugin's read_ahead.
struct ReadAhead {
  static constexpr Operation operation = Operation::read_ahead;
  using Reply = Done;
  Compile compile;
};
KTUNE_FIELDS(ReadAhead, v.compile)

using BlockSize = std::array<std::uint32_t, 3>;

struct Specialize {
  static constexpr Operation operation = Operation::specialize;
  using Reply = std::string;
  std::string target;
  std::string code;
  std::vector<BlockSize> blocks;
};
KTUNE_FIELDS(Specialize, v.target, v.code, v.blocks)

}  // namespace ktune::detail
