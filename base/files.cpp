#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ktune/detail/units.hpp>
#include <ktune/error.hpp>
#include <system_error>
#include <utility>

#include "base/encoding.hpp"
#include "base/size_limit.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t largest_file = std::uint64_t{256} << 20;

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

std::optional<FileId> file_id(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return FileId(status.st_dev, status.st_ino);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::optional<FileContents> try_read_file(const fs::path& path) {
  const auto unreadable = [&] {
    return InputError(fmt::format("cannot read {}: {}", path.string(), system_reason()));
  };
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)) return std::nullopt;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw unreadable();
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  if (std::cmp_greater(status.st_size, largest_file)) {
    throw InputError(
        fmt::format("{} is larger than {}", path.string(), format_bytes(largest_file)));
  }

  FileContents contents{std::string(status.st_size, '\0'), {status.st_dev, status.st_ino}};
  for (std::size_t done = 0; done < contents.bytes.size();) {
    const ssize_t count = read(file.get(), &contents.bytes[done], contents.bytes.size() - done);
    if (count < 0 && errno != EINTR) throw unreadable();
    if (count == 0) contents.bytes.resize(done);
    if (count > 0) done += count;
  }
  return contents;
}

FileContents read_file(const fs::path& path) {
  std::optional<FileContents> contents = try_read_file(path);
  if (!contents) {
    throw InputError(fmt::format("cannot read {}: {}", path.string(),
                                 file_id(path) ? "it is not a regular file" : "no such file"));
  }
  return std::move(*contents);
}

std::string read_start(const fs::path& path, std::size_t size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string start(size, '\0');
  const ssize_t count = file ? read(file.get(), start.data(), size) : -1;
  if (count < 0)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), system_reason()));
  start.resize(count);
  return start;
}

void write_file(const fs::path& path, std::string_view bytes) {
  const SizeLimitGuard limited;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  while (file && !bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) break;
    if (count > 0) bytes.remove_prefix(count);
  }
  // A network file system reports a full disk only when a descriptor is closed.
  if (!file || !bytes.empty() || close(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) != 0) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), system_reason()));
  }
}

std::string normalize_text(std::string bytes, std::string_view path) {
  bytes = decode_text(std::move(bytes));
  if (bytes.find('\r') != std::string::npos) {
    std::size_t kept = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      if (bytes[at] == '\r' && bytes[at + 1] == '\n') continue;
      bytes[kept++] = bytes[at] == '\r' ? '\n' : bytes[at];
    }
    bytes.resize(kept);
  }
  if (const std::size_t zero = bytes.find('\0'); zero != std::string::npos) {
    const auto line = std::ranges::count(std::string_view(bytes).substr(0, zero), '\n') + 1;
    throw InputError(
        fmt::format("{}:{}: a zero byte, so this is not text; save it as UTF-8", path, line));
  }
  if (!bytes.ends_with('\n')) bytes += '\n';
  return bytes;
}

fs::path absolute_path(const fs::path& path) {
  if (path.empty()) return fs::current_path();
  fs::path whole = fs::absolute(path);
  // Making it normal takes several allocations for each part, and seldom changes anything.
  const std::string& text = whole.native();
  if (text.find("/.") == std::string::npos && text.find("//") == std::string::npos &&
      text.back() != '/')
    return whole;
  const fs::path normal = whole.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::string system_reason() { return std::generic_category().message(errno); }

}  // namespace ktune::detail
