#pragma once

#include <ktune/kernel.hpp>
#include <map>
#include <memory>
#include <string>

#include "core/base/digest.hpp"
#include "core/kernel/options.hpp"
#include "core/kernel/rules.hpp"
#include "core/source/sources.hpp"

namespace ktune::detail {

struct Capture;

/// What a Definition is made from.
struct Draft {
  std::string name;
  std::string entry;  ///< Empty for a whole file, whose kernels are not known yet.
  KernelOptions options;
  Values variant;  ///< What is not chosen here takes its first value.
  std::shared_ptr<const Sources> sources;
  fs::path origin;  ///< The main source's absolute path. Empty if it did not come from disk.
  /// The launch that it was captured in, which stands in for its `sizes` and its arguments' data.
  std::shared_ptr<const Capture> capture;
  Locator locate;  ///< Empty unless its options came from a file.

  /// Chooses a variant, pins a tuning parameter, or else adds a macro, for each name.
  void define(const Values& macros);
};

/// All that is known of a kernel without compiling it. It is what a Kernel holds.
struct Definition : Draft {
  std::string file;   ///< The main source, as the user would name it.
  std::string place;  ///< Where its options were written, for errors.
  Language language = Language::cuda;
  Rules rules;
  std::map<std::string, CompilerOptions, std::less<>> compiler_options;  ///< By back end.
  Mentions mentions;  ///< By the sources, the entry and the values of macros.
  Digest identity;    ///< Equal for two definitions only if they behave alike.

  /// "kernels/blur.cu: blur"
  std::string label() const;
  /// Where a key of its options was written, or else `place`.
  std::string place_of(std::string_view key, std::string_view item = {}) const;
  /// Whether advice must be in the terms of a T1 file, and not of a manifest.
  bool is_from_t1() const;
};

using DefinitionPtr = std::shared_ptr<const Definition>;

/// Checks a draft, and throws InputError if it contradicts itself.
DefinitionPtr define(Draft draft);

/// Reads the sources, with the options' include folders.
Draft read_draft(const std::vector<Root>& roots, std::string name, std::string entry,
                 KernelOptions options);

/// A definition that is good for nothing but working out its space.
DefinitionPtr define_without_source(const std::string& name, KernelOptions options);

/// The definition once for each combination of its variants' values.
std::vector<DefinitionPtr> all_variants(const DefinitionPtr& definition);

/// The stored form, which holds no path. Without `with_text` it serves look-ups but no compile.
std::string encode_draft(const Draft& draft, bool with_text = true);
Draft decode_draft(std::string_view bytes);

}  // namespace ktune::detail
