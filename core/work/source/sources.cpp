#include "core/work/source/sources.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <ktune/detail/units.hpp>
#include <map>
#include <set>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_files = 20000;
constexpr std::uint64_t most_source_bytes = std::uint64_t{128} << 20;

class Scanner {
 public:
  explicit Scanner(Sources& sources) : sources_(sources), scanned_(sources.files.size()) {
    for (std::size_t index = 0; index < scanned_; ++index) remember(index);
  }

  void add_root(const Root& root) {
    const std::string name = root.path.filename().string();
    if (root.text) {
      check_room(root.path, root.text->size());
      add(name, {}, {*root.text, {}});
    } else {
      if (struct stat status{}; stat(root.path.c_str(), &status) == 0)
        check_room(root.path, status.st_size);
      add(name, root.path, read_file(root.path));
    }
    ++sources_.root_count;
  }

  /// The index of the file that an include leads to, or -1.
  std::int32_t resolve(std::size_t includer, const std::string& spelling, bool quoted) {
    const fs::path spelled = replace_all(spelling, "\\", "/");  // As it is written on Windows.
    if (spelled.is_absolute()) return find(includer, spelled, spelled.filename());
    const auto beside = [&](std::size_t index) {
      const SourceFile& file = sources_.files[index];
      if (!quoted || file.path.empty()) return -1;
      return find(includer, file.path.parent_path() / spelled,
                  fs::path(file.name).parent_path() / spelled);
    };
    std::int32_t found = beside(includer);
    for (const fs::path& folder : sources_.include) {
      if (found < 0) found = find(includer, folder / spelled, spelled);
    }
    const std::size_t main = sources_.root_count - 1;
    return found < 0 && includer != main ? beside(main) : found;
  }

  /// Scans the files that are new, and those that they bring in.
  void drain() {
    for (; scanned_ < sources_.files.size(); ++scanned_) {
      std::vector<Directive> directives = lex(sources_.files[scanned_].text, sources_.mentions);
      std::vector<std::int32_t> found;
      for (Directive& directive : directives) {
        if (directive.kind == Directive::Kind::redefinition) continue;
        directive.file =
            resolve(scanned_, directive.name, directive.kind == Directive::Kind::quoted_include);
        found.push_back(directive.file);
      }
      SourceFile& file = sources_.files[scanned_];
      file.directives = std::move(directives);
      file.digest = hash_values(hash_bytes(file.text), found);
    }
  }

  void seal() {
    Writer writer;
    writer(sources_.root_count, sources_.aliases);
    for (const SourceFile& file : sources_.files) writer(file.name, file.digest);
    sources_.digest = hash_bytes(writer.take());
  }

 private:
  std::int32_t find(std::size_t includer, const fs::path& path, const fs::path& name) {
    const fs::path full = sources_.current_folder / path;
    if (struct stat status{}; stat(full.c_str(), &status) == 0) {
      // Left to a compiler, a device could be read without end, and a pipe waited for.
      if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) {
        throw InputError(fmt::format("{} includes {}, which is not a regular file",
                                     sources_.display(sources_.files[includer].name),
                                     path.string()));
      }
      for (auto [known, end] = by_id_.equal_range({status.st_dev, status.st_ino}); known != end;
           ++known) {
        if (stands_for(sources_.files[known->second], path)) return known->second;
      }
      check_room(path, status.st_size);
    } else if (errno == ENOENT) {
      return -1;
    }
    std::optional<FileContents> contents = try_read_file(full);
    return contents ? add(name.lexically_normal().string(), path, std::move(*contents)) : -1;
  }

  void check_room(const fs::path& path, std::uint64_t size) const {
    if (bytes_ + size <= most_source_bytes) return;
    throw InputError(fmt::format("{}: a source with its headers may have at most {}", path.string(),
                                 format_bytes(most_source_bytes)));
  }

  /// A file that is linked into two folders includes other neighbours from each, so it counts
  /// twice, unless #pragma once may depend on its being one file.
  bool stands_for(const SourceFile& file, const fs::path& path) const {
    const auto folder_of = [&](const fs::path& member) {
      return file_id(sources_.current_folder / member.parent_path() / ".");
    };
    const auto says = [&](const char* word) { return file.text.find(word) != std::string::npos; };
    return file.path == path || folder_of(file.path) == folder_of(path) ||
           (says("pragma") && says("once"));
  }

  std::int32_t add(std::string name, const fs::path& path, FileContents contents) {
    const std::size_t index = sources_.files.size();
    if (index == most_files) {
      throw InputError(
          fmt::format("{} includes more than {} files", sources_.main().path.string(), most_files));
    }
    std::string text =
        normalize_text(std::move(contents.bytes), path.empty() ? name : path.native());
    if (names_.contains(name)) name = fmt::format("{}/{}", index, name);
    sources_.files.push_back({std::move(name), std::move(text), {}, {}, false, path, contents.id});
    remember(index);
    return static_cast<std::int32_t>(index);
  }

  void remember(std::size_t index) {
    names_.insert(sources_.files[index].name);
    by_id_.emplace(sources_.files[index].id, index);
    bytes_ += sources_.files[index].text.size();
  }

  Sources& sources_;
  std::size_t scanned_;
  std::uint64_t bytes_ = 0;
  std::set<std::string> names_;
  std::multimap<FileId, std::int32_t> by_id_;
};

}  // namespace

void fields(Reader& reader, Sources& sources) {
  fields<Reader, Sources>(reader, sources);
  const auto check_file = [&](std::int32_t index) {
    if (index < -1 || index >= std::ssize(sources.files)) Reader::fail();
  };
  const bool has_text =
      std::ranges::any_of(sources.files, [](const SourceFile& file) { return !file.text.empty(); });
  for (const SourceFile& file : sources.files) {
    std::size_t last = 0;
    for (const Directive& directive : file.directives) {
      check_file(directive.file);
      if (directive.begin < last || directive.end < directive.begin) Reader::fail();
      last = directive.end;
    }
    if (has_text && (last > file.text.size() || file.text.find('\0') != std::string::npos))
      Reader::fail();
  }
  for (const Alias& alias : sources.aliases) check_file(alias.file);
}

bool Sources::is_whole() const { return std::ranges::none_of(files, &SourceFile::is_left_out); }

bool Sources::has_word(std::string_view word) const {
  return std::ranges::any_of(
      files, [&](const SourceFile& file) { return detail::has_word(file.text, word); });
}

bool Sources::has_any(const std::vector<std::string>& parts) const {
  return std::ranges::any_of(files, [&](const SourceFile& file) {
    return std::ranges::any_of(
        parts, [&](const std::string& part) { return has_outside_comments(file.text, part); });
  });
}

bool Sources::may_name(std::string_view word) const {
  return mentions.computed_include || !has_text() || has_word(word);
}

std::string Sources::display(const std::string& name) const {
  for (const SourceFile& file : files) {
    if (file.name == name && !file.path.empty()) return file.path.lexically_normal().string();
  }
  return name;
}

Sources scan(const std::vector<Root>& roots, std::vector<fs::path> include) {
  Sources sources;
  sources.include = std::move(include);
  Scanner scanner(sources);
  for (const Root& root : roots) scanner.add_root(root);
  scanner.drain();
  scanner.seal();
  if (sources.mentions.computed_include || sources.mentions.computed_test) {
    sources.current_folder = fs::current_path();
  }
  return sources;
}

Sources follow_aliases(const Sources& sources, const std::vector<Alias>& aliases) {
  Sources extended = sources;
  Scanner scanner(extended);
  for (Alias alias : aliases) {
    // After an edit, a recorded includer may be gone. The digest then differs, as it should.
    if (alias.includer >= extended.files.size()) break;
    alias.file = scanner.resolve(alias.includer, alias.spelling, true);
    extended.aliases.push_back(std::move(alias));
    scanner.drain();
  }
  scanner.seal();
  return extended;
}

}  // namespace ktune::detail
