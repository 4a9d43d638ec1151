#pragma once

// Makes Clang see what a request's compiler would.

#include "core/work/source/inspection.hpp"

namespace ktune::detail::frontend {

/// What parses have shown a source to need beyond the least.
struct Needs {
  bool real_runtime = false;  ///< More of CUDA's language than ktune's own declarations have.
  bool opencl_2 = false;      ///< It has pipes, the generic address space and more built-ins.
  bool overloads = false;     ///< OpenCL's built-ins are declared beforehand, which is slow.
  bool integers = false;      ///< int32_t and its kin with no include, as nvcc has them.

  friend bool operator==(const Needs&, const Needs&) = default;
};

struct Setup {
  std::vector<std::string> arguments;  ///< For Clang's driver.
  std::vector<std::string> folders;    ///< Searched after `headers`.
  std::vector<UnitFile> headers;
  std::string prelude;  ///< Read ahead of the source.
};
KTUNE_FIELDS(Setup, v.arguments, v.folders, v.headers, v.prelude)

Setup setup_for(const InspectRequest& request, const Needs& needs, const std::string& first_macros);

/// For reading a CUDA or HIP source as the plain C++ that a compiler for the CPU makes of it.
Setup setup_for_lowering(const CompilerEnvironment& environment);

/// Whether ktune's own declarations could be replaced by the compiler's.
bool has_real_runtime(const InspectRequest& request);
/// Whether the source may include a header that rests on the compiler's declarations.
bool includes_toolkit(const InspectRequest& request);

}  // namespace ktune::detail::frontend
