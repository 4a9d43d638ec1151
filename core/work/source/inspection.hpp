#pragma once

// What the front end is asked, and what it answers. It runs only in workers.

#include <ktune/plugin.h>

#include <ktune/precision.hpp>

#include "base/fields.hpp"
#include "core/work/source/unit.hpp"

namespace ktune::detail {

/// A ktune_environment: what a compiler shows a source.
struct CompilerEnvironment {
  std::uint32_t flags = 0;
  std::string predefines;
  std::string runtime;
  std::string prelude;
  std::vector<UnitFile> headers;
  std::vector<std::string> include_folders;
  /// If not, only `predefines` are known, and the system's headers stand in for the compiler's.
  bool is_described = false;
  std::vector<UnitFile> lowering_parts;
};
KTUNE_FIELDS(CompilerEnvironment, v.flags, v.predefines, v.runtime, v.prelude, v.headers,
             v.include_folders, v.is_described, v.lowering_parts)

CompilerEnvironment environment_from(const ktune_environment& given);

/// A parameter, variant or define.
struct Macro {
  std::string name;
  std::string value;
  bool varies = false;         ///< Other configurations or variants give it other values.
  bool is_argument = false;    ///< It is a template argument of the entry.
  bool is_needed = false;      ///< Only the source can give it an effect.
  bool has_other_use = false;  ///< It decides a launch's shape, or another macro's value.
  bool is_implied = false;     ///< No list has it: it is one of ktune's, which the source mentions.
  bool is_asked = false;       ///< The source's own value is wanted, and is left in force.
};
KTUNE_FIELDS(Macro, v.name, v.value, v.varies, v.is_argument, v.is_needed, v.has_other_use,
             v.is_implied, v.is_asked)

struct InspectRequest {
  Unit unit;
  CompilerEnvironment environment;
  std::vector<Macro> macros;
  std::vector<std::string> instances;  ///< Template instances wanted: "blur<float>".
  std::string entry;                   ///< Of C and C++, the one function that is compiled.
  /// All of the above is written in double, and is to be converted to this.
  std::optional<Precision> precision;
  std::string prologue;         ///< ktune's own declarations, which no macro is to reach.
  std::string opencl_standard;  ///< A -cl-std option, if the user gave one.
  bool is_for_second_compiler = false;
  bool stops_at_missing_header = false;  ///< There is another compiler, which may have it.
  bool repeats = false;                  ///< This worker can expect other configurations.
  bool guesses =
      false;  ///< Nothing is parsed, and the answer is only the likely unit with its macros.
  bool translates = false;  ///< It is OpenCL C, and the compiler takes CUDA C++.
  /// The kernel whose launches are to be read, in place of their saying what its block must be.
  std::string launched;
};
KTUNE_FIELDS(InspectRequest, v.unit, v.environment, v.macros, v.instances, v.entry, v.precision,
             v.prologue, v.opencl_standard, v.is_for_second_compiler, v.stops_at_missing_header,
             v.repeats, v.guesses, v.translates, v.launched)

/// An "#include MACRO" that the preprocessor reached.
struct ComputedInclude {
  std::string includer;  ///< The UnitFile's name, or empty for the source itself.
  std::string spelling;  ///< What the macro gave, without its quotes or brackets.

  friend bool operator==(const ComputedInclude&, const ComputedInclude&) = default;
};
KTUNE_FIELDS(ComputedInclude, v.includer, v.spelling)

/// What the source itself sets a macro's name to.
struct OwnValue {
  std::string text;             ///< As it is written.
  std::optional<Value> number;  ///< If that is a constant expression.
};
KTUNE_FIELDS(OwnValue, v.text, v.number)

/// OpenCL C as CUDA C++. The conversion to a precision adds its own refusals, in any language.
struct Translation {
  std::string text;                             ///< It includes nothing.
  std::map<std::string, std::string> refusals;  ///< The error for each kernel that it leaves out.
  std::string errors;                           ///< A compiler's log, if no kernel is left.
};
KTUNE_FIELDS(Translation, v.text, v.refusals, v.errors)

struct Inspection {
  /// The kernels that are defined, each template followed by the instances that the source uses,
  /// and then each instance that was asked for and could be made, under exactly that name. For C
  /// and C++: the functions defined in these files.
  std::vector<Signature> kernels;
  /// How C++ names those kernels that are translated, or whose names other functions have too.
  std::map<std::string, std::string> expressions;
  /// Other names of instances: in single, "blur<double>" is the source's "blur<float>".
  std::map<std::string, std::string> synonyms;
  std::vector<ComputedInclude> computed_includes;  ///< Found or not.
  // The unit with its macros, which is what the compiler must get:
  std::string source;
  std::vector<UnitFile> changed_headers;
  std::uint64_t macros_size = 0;  ///< As in a ktune_compile_request.
  std::uint64_t preamble_size = 0;

  std::map<std::string, OwnValue> own_values;  ///< Of the macros that were asked for.
  std::vector<std::string> embedded_files;     ///< What assembly reads, as it names them.
  std::vector<std::string> library_macros;     ///< The macros that some library tests.
  std::string missing_header;                  ///< The first one, as it is included.
  /// Why only a compiler of whole programs is likely to take it: "k.cu:9 launches a kernel".
  std::string host_code;
  /// The kernel, if any, with a parameter that this compiler lays out otherwise than the host's.
  std::string foreign_layout;
  std::vector<std::string> headers_read;  ///< The unit's, by their names in it.
  Translation translation;
  std::string launch_reading;  ///< An encoded LaunchReading, if one was asked for.
};
KTUNE_FIELDS(Inspection, v.kernels, v.expressions, v.synonyms, v.computed_includes, v.source,
             v.changed_headers, v.macros_size, v.preamble_size, v.own_values, v.embedded_files,
             v.library_macros, v.missing_header, v.host_code, v.foreign_layout, v.headers_read,
             v.translation, v.launch_reading)

}  // namespace ktune::detail
