#include "plugins/common/gpu/locate.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>

#include "plugins/common/failure.hpp"
#include "plugins/common/fingerprint.hpp"
#include "plugins/common/gpu/elf.hpp"
#include "plugins/common/library.hpp"

namespace ktune::plugin::gpu {
namespace {

/// Computes a value from a file again only when the file has changed.
template <class Value>
class FileMemo {
 public:
  template <class Compute>
  std::shared_ptr<const Value> get(const std::string& path, const Compute& compute) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::make_shared<Value>();
    const Stamp stamp{static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino),
                      status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    const std::scoped_lock lock(mutex_);
    auto& [known_stamp, value] = known_[path];
    if (!value || known_stamp != stamp) {
      value = std::make_shared<Value>(compute());
      known_stamp = stamp;
    }
    return value;
  }

 private:
  using Stamp = std::array<int64_t, 5>;
  std::mutex mutex_;
  std::map<std::string, std::pair<Stamp, std::shared_ptr<const Value>>> known_;
};

std::string find_in(const std::string& folder, const Strings& names) {
  // A relative folder would mean another place in a worker, which has its own current folder.
  if (!folder.starts_with('/')) return {};
  for (const std::string& name : names) {
    if (std::string path = folder + '/' + name; is_file(path)) return path;
  }
  return {};
}

std::string find_under(const std::string& root, const Strings& names) {
  if (root.empty()) return {};
  const std::string path = find_in(root + "/lib64", names);
  return path.empty() ? find_in(root + "/lib", names) : path;
}

/// Sonames and their paths, in the loader's order.
using LoaderCache = std::vector<std::pair<std::string, std::string>>;

/// Reads the entries of glibc's ld.so.cache that could belong to a GPU toolkit.
LoaderCache read_loader_cache(const std::string& path) {
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t header_size = 48;
  struct Entry {
    uint32_t flags, name, path, unused;
    uint64_t capabilities;
  };
  const MappedFile file(path);
  std::string_view bytes = file.bytes();
  // Before glibc 2.32 a table in an older format comes first.
  bytes.remove_prefix(std::min(bytes.find(magic), bytes.size()));
  if (bytes.size() < header_size) return {};
  const auto text_at = [&](std::size_t at) {
    return at < bytes.size() ? bytes.substr(at, bytes.find('\0', at) - at) : std::string_view();
  };
  const std::size_t count = std::min<std::size_t>(read_as<uint32_t>(bytes, magic.size()),
                                                  (bytes.size() - header_size) / sizeof(Entry));
  LoaderCache cache;
  for (std::size_t i = 0; i < count; ++i) {
    const auto entry = read_as<Entry>(bytes, header_size + i * sizeof(Entry));
    const bool is_64_bit = (entry.flags & 0xff00U) != 0;
    const std::string_view name = text_at(entry.name);
    for (const std::string_view family : {"libnvrtc", "libhip", "libamd", "libLLVM", "libclang"}) {
      if (is_64_bit && name.starts_with(family)) cache.emplace_back(name, text_at(entry.path));
    }
  }
  return cache;
}

std::string find_as_loader(const Strings& names) {
  static auto& memo = *new FileMemo<LoaderCache>;
  const std::string file = "/etc/ld.so.cache";
  const auto cache = memo.get(file, [&] { return read_loader_cache(file); });
  for (const std::string& name : names) {
    for (const auto& [soname, path] : *cache) {
      if (soname == name && is_file(path)) return path;
    }
  }
  for (const char* folder : {"/usr/lib/" KTUNE_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"}) {
    if (std::string path = find_in(folder, names); !path.empty()) return path;
  }
  return {};
}

}  // namespace

std::string Toolkit::find_library(const Strings& names) const {
  const std::string folders = environment("LD_LIBRARY_PATH");
  for (std::size_t start = 0; start < folders.size();) {
    const std::size_t end = std::min(folders.find_first_of(":;", start), folders.size());
    std::string path = find_in(folders.substr(start, end - start), names);
    if (!path.empty()) return path;
    start = end + 1;
  }
  for (const std::string& name : variables) {
    if (std::string path = find_under(environment(name.c_str()), names); !path.empty()) return path;
  }
  if (std::string path = find_as_loader(names); !path.empty()) return path;
  for (const std::string& root : roots) {
    if (std::string path = find_under(root, names); !path.empty()) return path;
  }
  return {};
}

std::string Toolkit::find_compiler(const char* override_variable, const Strings& names) const {
  const std::string chosen = environment(override_variable);
  if (chosen.empty()) return real_path(find_library(names));
  if (chosen.find('/') == std::string::npos) return real_path(find_library({chosen}));
  return chosen.starts_with('/') && is_file(chosen) ? real_path(chosen) : "";
}

std::string Toolkit::find_companion(const std::string& library, const Strings& names) const {
  const std::string path = find_in(folder_of(library), names);
  return path.empty() ? find_library(names) : path;
}

std::string Toolkit::find_headers(const std::string& library, const std::string& header) const {
  // A toolkit's own layout, NVIDIA's Python wheels, and a distribution's /usr/lib/TRIPLE.
  const std::string folder = folder_of(library);
  Strings candidates{folder + "/..", folder + "/../../cuda_runtime", folder + "/../.."};
  for (const std::string& name : variables) candidates.push_back(environment(name.c_str()));
  candidates.insert(candidates.end(), roots.begin(), roots.end());
  for (const std::string& root : candidates) {
    if (root.starts_with('/') && is_file(root + "/include/" + header)) {
      return real_path(root + "/include");
    }
  }
  return {};
}

void fail_without_compiler(std::string_view what, const char* override_variable,
                           std::string_view remedy) {
  const std::string chosen = environment(override_variable);
  throw Failure(KTUNE_ERROR_UNAVAILABLE,
                chosen.empty()
                    ? fmt::format("{} is not installed: {}, or set {} to the library's path", what,
                                  remedy, override_variable)
                    : fmt::format("{} is not installed: {} is \"{}\", which is neither the "
                                  "absolute path nor the name of a library",
                                  what, override_variable, chosen));
}

LibraryFacts read_library(const std::string& path) {
  static auto& memo = *new FileMemo<LibraryFacts>;
  return *memo.get(path, [&] {
    LibraryFacts facts{fingerprint(path), {}};
    try {
      const MappedFile file(path);
      for (const std::string_view name : Elf(file.bytes()).needed()) {
        facts.needed.emplace_back(name);
      }
    } catch (const Failure&) {
      // A damaged library still has an identity. Loading it will say what is wrong.
      facts.needed.clear();
    }
    return facts;
  });
}

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : "";
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

std::string version_in_name(const std::string& path) {
  const std::size_t at = path.find(".so.", path.rfind('/') + 1);
  return at != std::string::npos ? path.substr(at + 4) : "";
}

MappedFile::MappedFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  struct stat status{};
  if (fstat(file, &status) == 0) {
    void* const address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (address != MAP_FAILED) {
      address_ = address;
      size_ = status.st_size;
    }
  }
  close(file);
}

MappedFile::~MappedFile() {
  if (address_ != nullptr) munmap(address_, size_);
}

}  // namespace ktune::plugin::gpu
