#pragma once

#include <ktune/signature.hpp>
#include <string>
#include <vector>

namespace ktune::detail {

/// A header as compilers get it, under the name that an #include spells.
struct UnitFile {
  std::string name;
  std::string text;
};

/// The same text that the compiler will get: macros and #line directives are in it already.
struct InspectRequest {
  Language language = Language::cuda;
  std::string predefines;  ///< "#define" lines that the target's compiler has built in.
  std::string source;
  std::vector<UnitFile> headers;
  std::vector<std::string> include_folders;  ///< Absolute, searched after the headers.
  std::vector<std::string> instances;        ///< Template instances wanted: "blur<float>".
};

/// An "#include MACRO" that the preprocessor reached.
struct ComputedInclude {
  std::string includer;  ///< The UnitFile's name, or empty for the source itself.
  std::string spelling;  ///< What the macro gave, without its quotes or brackets.
};

struct Inspection {
  /// The kernels that are defined, in order, and then each instance that could be made, under
  /// exactly the name it was asked for. For C and C++: the functions defined in these files.
  std::vector<Signature> kernels;
  std::vector<ComputedInclude> computed_includes;  ///< Found or not.
};

/// Reads kernels' signatures with libclang, which it loads on the first call. Errors in the
/// source and missing headers are passed over: the real compiler judges those. Throws Error if
/// there is no libclang. Call it only in a worker, since libclang may crash.
Inspection inspect_source(const InspectRequest& request);

}  // namespace ktune::detail
