#pragma once

// What a worker can be asked about devices and compilers. The tuner adds its own requests.

#include <array>
#include <string>
#include <vector>

#include "core/base/fields.hpp"
#include "core/inspect/inspector.hpp"
#include "core/pool/worker.hpp"

namespace ktune::detail {

struct ListDevices {
  static constexpr Operation operation = Operation::list_devices;
  using Reply = std::vector<DeviceInfo>;
  bool all = true;
};
KTUNE_FIELDS(ListDevices, v.all)

struct TargetInfo {
  std::string name;  ///< Canonical, without the back end in front.
  std::string compiler;
  std::string predefines;
};
KTUNE_FIELDS(TargetInfo, v.name, v.compiler, v.predefines)

struct DescribeTarget {
  static constexpr Operation operation = Operation::describe_target;
  using Reply = TargetInfo;
  std::string name;
};
KTUNE_FIELDS(DescribeTarget, v.name)

/// Asks the plugin in this process.
TargetInfo describe_target(const Backend& backend, const std::string& name);

KTUNE_FIELDS(UnitFile, v.name, v.text)
KTUNE_FIELDS(InspectRequest, v.language, v.predefines, v.source, v.headers, v.include_folders,
             v.instances)
KTUNE_FIELDS(ComputedInclude, v.includer, v.spelling)
KTUNE_FIELDS(Inspection, v.kernels, v.computed_includes)

struct Inspect {
  static constexpr Operation operation = Operation::inspect;
  using Reply = Inspection;
  InspectRequest unit;
};
KTUNE_FIELDS(Inspect, v.unit)

struct CompiledKernel {
  Signature signature;
  std::string symbol;  ///< Empty if it cannot be launched.
  Resources resources;
};
KTUNE_FIELDS(CompiledKernel, v.signature, v.symbol, v.resources)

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
  InspectRequest unit;
  std::string target;
  std::vector<std::string> options;
  std::vector<Signature> kernels;
  std::uint32_t max_registers = 0;
  bool fast_math = false;
};
KTUNE_FIELDS(Compile, v.unit, v.target, v.options, v.kernels, v.max_registers, v.fast_math)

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
