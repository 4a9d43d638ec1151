#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace ktune::detail {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// Tells whether two paths lead to one file.
using FileId = std::pair<std::uint64_t, std::uint64_t>;
std::optional<FileId> file_id(const fs::path& path);

/// One system call, for paths that are tried often and are seldom there.
bool exists(const std::string& path);

struct FileContents {
  std::string bytes;
  FileId id;
};

/// Nothing if there is no regular file at the path. Throws InputError if one cannot be read.
std::optional<FileContents> try_read_file(const fs::path& path);
/// Throws InputError if there is none, too.
FileContents read_file(const fs::path& path);
/// The first `size` bytes, or all of a shorter file. Throws InputError.
std::string read_start(const fs::path& path, std::size_t size);
void write_file(const fs::path& path, std::string_view bytes);

/// Text as people save it, as UTF-8 or Latin-1 with no byte-order mark and every line ended by LF.
/// Throws an InputError that names `path` if it is not text.
std::string normalize_text(std::string bytes, std::string_view path);

/// Absolute, with no ".", ".." or trailing slash, and with symbolic links left as they are.
fs::path absolute_path(const fs::path& path);
/// Whether `path` is `folder` or lies below it. Both come from absolute_path.
bool is_within(const fs::path& path, const fs::path& folder);

/// What errno means.
std::string system_reason();

}  // namespace ktune::detail
