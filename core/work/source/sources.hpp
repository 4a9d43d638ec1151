#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "core/work/source/lexer.hpp"

namespace ktune::detail {

struct SourceFile {
  std::string name;  ///< Relative, unique in its set, and the same wherever the checkout lies.
  std::string text;  ///< Normalized. Empty if a bundle was exported without sources.
  Digest digest;     ///< Of the text and of where its includes lead.
  std::vector<Directive> directives;
  bool is_left_out = false;  ///< Of a bundle or capture. Its text is then an #error that says so.
  // Not stored:
  fs::path path;  ///< As the user would name it. Empty if it did not come from disk.
  FileId id{};
};

/// A file that an "#include MACRO" led to.
struct Alias {
  std::uint32_t includer = 0;
  std::string spelling;
  std::int32_t file = -1;  ///< -1 if it is none of the user's.
};

/// A source with every header that it may include, as they were when it was read.
struct Sources {
  std::vector<SourceFile> files;
  std::uint32_t root_count = 0;  ///< The first files, which are joined in order.
  Mentions mentions;
  Digest digest;
  std::vector<Alias> aliases;
  // Not stored:
  std::vector<fs::path> include;
  fs::path current_folder;  ///< What relative paths started from. Set only if needed again.

  const SourceFile& main() const { return files[root_count - 1]; }
  bool has_text() const { return !main().text.empty(); }
  /// Whether no header is left out.
  bool is_whole() const;
  bool on_disk() const { return !current_folder.empty(); }
  /// Whether the word stands in any of the files.
  bool has_word(std::string_view word) const;
  /// Whether any of these is in a file, outside its comments.
  bool has_any(const std::vector<std::string>& parts) const;
  /// As has_word, or it may in text that is not at hand.
  bool may_name(std::string_view word) const;
  /// The path of the file called `name`, or the name itself if it has none.
  std::string display(const std::string& name) const;
};

KTUNE_FIELDS(Directive, v.kind, v.begin, v.end, v.name, v.file, v.force)
KTUNE_FIELDS(Mentions, v.block, v.cache_config, v.cuda_kernel, v.opencl_kernel, v.computed_include,
             v.computed_test, v.grid)
KTUNE_FIELDS(SourceFile, v.name, v.text, v.digest, v.directives, v.is_left_out)
KTUNE_FIELDS(Alias, v.includer, v.spelling, v.file)
KTUNE_FIELDS(Sources, v.files, v.root_count, v.mentions, v.digest, v.aliases)
/// Also checks that every index and offset leads somewhere.
void fields(Reader& reader, Sources& sources);

/// A file to start from, or text that stands for one.
struct Root {
  fs::path path;
  std::optional<std::string> text;
};

/// Reads the roots and follows their includes on every branch. A quoted name is sought beside the
/// file that has it, then in `include`, then beside the last root; an angled one in `include` only.
/// What is not found is left to the compiler. Throws InputError beyond docs/limits.md.
Sources scan(const std::vector<Root>& roots, std::vector<fs::path> include);

/// The same sources with the files that computed includes lead to today, in a digest that covers
/// them. The `file` of each alias given is ignored.
Sources follow_aliases(const Sources& sources, const std::vector<Alias>& aliases);

}  // namespace ktune::detail
