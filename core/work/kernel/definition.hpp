#pragma once

#include <ktune/kernel.hpp>
#include <map>
#include <memory>
#include <string>

#include "base/digest.hpp"
#include "core/work/kernel/options.hpp"
#include "core/work/kernel/rules.hpp"
#include "core/work/source/sources.hpp"

namespace ktune::detail {

struct Capture;
struct KernelSpec;
struct StepSpec;

/// How a kernel was come by, so that it can be read again and placed in a project. The cache stores
/// it, with absolute paths. No bundle or capture does.
struct Provenance {
  std::string folder;             ///< The current one, when it was read or imported.
  std::string listing;            ///< The manifest with its table, its T1 file or its capture.
  bool follows_manifest = false;  ///< If not, a program gave its options.
  // What a command or a program added to those of the manifest:
  std::vector<std::string> added_include;
  Values macros;
  std::optional<Precision> precision;
  // Only in the cache, since the Sources have them otherwise:
  std::vector<std::string> roots;
  std::vector<std::string> include;
  /// Not stored. If it was asked for by name: what that gave, before any change.
  std::shared_ptr<const KernelSpec> as_named;
};
KTUNE_FIELDS(Provenance, v.folder, v.listing, v.follows_manifest, v.added_include, v.macros,
             v.precision, v.roots, v.include)

/// A kernel as it was specified: its sources, name and options, not yet checked. define() makes a
/// Definition of it.
struct KernelSpec {
  std::string name;
  std::string entry;  ///< Empty for a whole file, whose kernels are not known yet.
  KernelOptions options;
  Values variant;  ///< What is not chosen here takes its first value.
  std::shared_ptr<const Sources> sources;
  fs::path origin;  ///< The main source's absolute path. Empty if it did not come from disk.
  /// The launch that it was captured in, which stands in for its `sizes` and its arguments' data.
  std::shared_ptr<const Capture> capture;
  Locator locate;  ///< Empty unless its options came from a file.
  /// The parameters that the source may have a value of its own for, which is then their default.
  /// It is worked out anew wherever the source's text is at hand. Without that, it also has those
  /// of the kernel's steps.
  std::vector<std::string> set_by_source;
  /// Without the text: the parameters of its steps that the source does not name.
  std::vector<std::string> unnamed_by_source;
  /// For one that was stored: the digest that the files of its checks had. See checks_of.
  std::optional<std::string> check_files;
  /// Parameters that change the result, and are held at these values while the rest are tuned.
  Values held;
  /// The values that pinned parameters had before, and their entries in `defaults`.
  std::vector<Choice> unpinned;
  Values unpinned_defaults;
  Provenance provenance;
  std::shared_ptr<const StepSpec> step;  ///< Null for a kernel. See step.hpp.

  /// Chooses a variant, pins a tuning parameter, or else adds a macro, for each name.
  void define(const Values& macros);
  /// Takes back every pin but those of held parameters.
  void unpin();
};

/// All that is known of a kernel without compiling it. It is what a Kernel holds.
struct Definition : KernelSpec {
  std::string file;   ///< The main source, as the user would name it.
  std::string place;  ///< Where its options were written, for errors.
  Language language = Language::cuda;
  Rules rules;
  std::map<std::string, CompilerOptions, std::less<>> compiler_options;  ///< By back end.
  Mentions mentions;  ///< By the sources, the entry and the values of macros.
  std::vector<std::string> asked_of_source;  ///< Its own parameters among `set_by_source`.
  Digest identity;  ///< Equal for two definitions only if they behave alike.
  /// If the source's own values were put first in its lists: what it was before, and those values.
  std::shared_ptr<const Definition> as_listed;
  Values own_values;
  std::vector<std::shared_ptr<const Definition>> kernels;  ///< A step's, as they are within it.

  /// Whether a macro has an effect through the entry, a formula or another macro's value.
  bool has_use_outside_source(const std::string& macro) const;
  /// "kernels/blur.cu: blur"
  std::string label() const;
  /// Where a key of its options was written, or else `place`.
  std::string place_of(std::string_view key, std::string_view item = {}) const;
  /// Whether advice must be in the terms of a T1 file, and not of a manifest.
  bool is_from_t1() const;
};

using DefinitionPtr = std::shared_ptr<const Definition>;

/// Checks a spec, and throws InputError if it contradicts itself.
DefinitionPtr define(KernelSpec spec);

/// Reads the sources, with the options' include folders, unless `sources` has them already.
KernelSpec read_spec(const std::vector<Root>& roots, std::string name, std::string entry,
                     KernelOptions options, std::shared_ptr<const Sources> sources = {});

/// A definition that is good for nothing but working out its space.
DefinitionPtr define_without_source(const std::string& name, KernelOptions options);

/// ` (did you mean "RADIUS"?)`, if nothing in these kernels has the macro's name and one of their
/// variants or parameters nearly does. A macro may be meant for a library, so that alone is a
/// fault.
std::string misspelling_of(const std::string& macro, const std::vector<DefinitionPtr>& definitions);

/// The definition once for each combination of its variants' values.
std::vector<DefinitionPtr> all_variants(const DefinitionPtr& definition);

/// The stored form, which holds no path. Without `with_text` it serves look-ups but no compile.
std::string encode_spec(const KernelSpec& spec, bool with_text = true);
/// Of the stored form but for its sources.
Digest digest_of_options(const KernelSpec& spec);
/// Equal if the stored forms are, and as quick for a large source as for a small one.
Digest digest_of_spec(const KernelSpec& spec);
KernelSpec decode_spec(std::string_view bytes, bool may_be_step = true);

}  // namespace ktune::detail
