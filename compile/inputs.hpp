#pragma once

#include <string>
#include <vector>

#include "core/runtime/workers/toolchain.hpp"
#include "core/work/kernel/definition.hpp"
#include "core/work/space/shape.hpp"

namespace ktune::detail {

struct HashedFile {
  std::string name;
  Digest digest;

  friend bool operator==(const HashedFile&, const HashedFile&) = default;
};
KTUNE_FIELDS(HashedFile, v.name, v.digest)

/// All that decides a binary, apart from the compiler. Its hash is the binary's key.
struct CompileInputs {
  std::string target;
  std::uint32_t codegen_version = 0;  ///< The plugin's.
  std::uint32_t unit_version = 0;     ///< Of how ktune renders sources and reads signatures.
  Language language = Language::cuda;
  Values macros;
  std::vector<std::string> flags;
  std::vector<std::string> instances;
  std::vector<std::string> guarded;  ///< Tuned macros that some #define or #undef names.
  std::uint32_t root_count = 0;
  std::vector<HashedFile> files;
  std::uint32_t max_registers = 0;
  std::vector<std::string> unroll_factors;  ///< Macros that are written into "#pragma unroll".
  std::optional<Precision> precision;       ///< Also in `macros`, though no source sees it there.
  std::string compiler;                     ///< Empty unless the options choose one.
  /// If not empty, nothing is compiled: the entry holds the source's own values of these macros.
  std::vector<std::string> asked;
  bool asks_signatures = false;  ///< Likewise, and the entry holds the kernels' signatures.

  bool compiles() const { return asked.empty() && !asks_signatures; }
  Digest key() const;
};
/// The last fields are written only where they are used, so that other keys stay what they were.
template <class Archive, class Self>
  requires std::same_as<std::remove_const_t<Self>, CompileInputs>
void fields(Archive& archive, Self& v) {
  archive(v.target, v.codegen_version, v.unit_version, v.language, v.macros, v.flags, v.instances,
          v.guarded, v.root_count, v.files, v.max_registers, v.unroll_factors, v.precision);
  if (std::same_as<Archive, Reader> || !v.compiler.empty() || !v.compiles())
    archive(v.compiler, v.asked);
  if (std::same_as<Archive, Reader> || v.asks_signatures) archive(v.asks_signatures);
}

/// What of a configuration decides its binary: the user's parameters, the built-in ones that are
/// named, and the compiler's settings.
Values tuned_macros(const Definition& definition, const Values& config, const Shape& shape);

/// The definition's entry, with the values of macros among its template arguments.
std::string entry_with(const Definition& definition, const Values& tuned);

/// The definition's choice among the back end's compilers, or empty.
std::string chosen_compiler(const Definition& definition, const Backend* backend);

/// A target with no back end gives inputs that are good for reading signatures only.
CompileInputs compile_inputs(const Definition& definition, const Values& tuned,
                             const Target& target);

/// What a definition's tuning records are kept under. `resolved` covers computed includes.
std::string job_of(const Definition& definition, const Backend& backend, const Digest& resolved);

/// The same for a step, from those of its kernels.
std::string job_of_step(const Definition& step, const std::vector<std::string>& jobs);

/// How `wanted` differs from `stored`, in words.
std::vector<std::string> differences(const CompileInputs& wanted, const CompileInputs& stored);

}  // namespace ktune::detail
