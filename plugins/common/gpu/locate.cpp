#include "plugins/common/gpu/locate.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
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

#include "base/system/elf.hpp"
#include "plugins/common/descriptor.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/common/fingerprint.hpp"
#include "plugins/common/library.hpp"
#include "plugins/common/tools/compiler.hpp"

namespace ktune::plugin::gpu {
namespace {

/// Computes a value from a file again only when the file has changed.
template <class Value>
class FileMemo {
 public:
  /// `topic` tells apart several values that depend on one file.
  template <class Compute>
  std::shared_ptr<const Value> get(const std::string& path, const Compute& compute,
                                   const std::string& topic = {}) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::make_shared<Value>();
    const Stamp stamp{static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino),
                      status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    const std::scoped_lock lock(mutex_);
    auto& [known_stamp, value] = known_[path + topic];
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

/// Keeps the best of the files that it is offered, and tells when no better can come.
class Search {
 public:
  explicit Search(const Unfitness& unfitness) : unfitness_(unfitness) {}

  bool offer(const std::string& path) {
    // A relative path would mean another place in a worker, which has its own current folder.
    if (!path.starts_with('/') || !is_file(path)) return false;
    const int unfitness = unfitness_ ? unfitness_(path) : 0;
    if (best_.empty() || unfitness < least_) {
      best_ = path;
      least_ = unfitness;
    }
    return least_ == 0;
  }
  bool offer_in(const Strings& folders, const Strings& names) {
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return std::ranges::any_of(names, [&](auto& name) { return offer(folder + '/' + name); });
    });
  }
  const std::string& best() const { return best_; }

 private:
  const Unfitness& unfitness_;
  std::string best_;
  int least_ = 0;
};

Strings library_folders(const Strings& roots) {
  Strings folders;
  for (const std::string& root : roots)
    folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  return folders;
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// The prefix of the Python whose packages a virtual environment sees too, or empty.
std::string base_prefix(const std::string& site_folder) {
  const MappedFile file(site_folder + "/../../../pyvenv.cfg");
  const std::string settings(file.bytes());
  if (!contains(settings, "include-system-site-packages = true")) return {};
  constexpr std::string_view home = "home = ";
  for (const std::string& line : split(settings, "\n")) {
    if (line.starts_with(home)) return folder_of(line.substr(home.size()));
  }
  return {};
}

/// The site-packages folders of the Python that runs in this process, that ktune is installed in,
/// or that the environment leads to. No Python is started.
Strings site_folders() {
  Strings folders;
  const auto add = [&](const std::string& folder) {
    if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  };
  constexpr std::string_view packages = "-packages/";
  for (const std::string& path : loaded_libraries()) {
    if (const std::size_t at = path.find(packages); at != std::string::npos)
      add(path.substr(0, at + packages.size() - 1));
  }
  Strings prefixes;
  std::ranges::transform(folders, std::back_inserter(prefixes), base_prefix);
  std::ranges::for_each(split(environment("PYTHONPATH"), ":"), add);
  prefixes = prefixes + Strings{environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"),
                                environment("HOME") + "/.local"};
  const Strings path = split(environment("PATH"), ":");
  const auto python =
      std::ranges::find_if(path, [](auto& bin) { return is_file(bin + "/python3"); });
  if (python != path.end()) prefixes.push_back(folder_of(*python));
  prefixes.emplace_back("/usr/local");
  for (const std::string& prefix : prefixes) {
    if (!prefix.starts_with('/')) continue;
    std::ranges::for_each(matching_paths(prefix, "/lib/python3*/*-packages"), add);
  }
  return folders;
}

/// The folders that ldconfig is configured with. The loader itself only tells where a library is by
/// loading it, which would cost every cache hit milliseconds.
Strings configured_folders() {
  Strings folders;
  for (const std::string& file :
       matching_paths("/etc/ld.so.conf.d/", "*.conf") + Strings{"/etc/ld.so.conf"}) {
    const Descriptor text(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    for (const std::string& line : split(text.read_all(), "\n")) {
      const Strings words = split(line.substr(0, line.find('#')), " \t\r");
      if (!words.empty() && words.front().starts_with('/')) folders.push_back(words.front());
    }
  }
  return folders;
}

/// The folders of 32-bit libraries are configured too, and a graphics driver fills them.
Strings find_64_bit_libraries(const Strings& folders, const Strings& names) {
  Strings found;
  for (const std::string& name : names) {
    for (const std::string& folder : folders) {
      std::string path = fmt::format("{}/{}", folder, name);
      const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      char kind = 0;
      if (file.number() >= 0 && pread(file.number(), &kind, 1, EI_CLASS) == 1 && kind == ELFCLASS64)
        found.push_back(std::move(path));
    }
  }
  return found;
}

bool offer_library_path(Search& search, const Strings& names) {
  return search.offer_in(split(environment("LD_LIBRARY_PATH"), ":;"), names);
}

bool offer_system_libraries(Search& search, const Strings& names) {
  // Installing a library runs ldconfig, which replaces this file.
  const std::string sign = "/etc/ld.so.cache";
  static auto& folders = *new FileMemo<Strings>;
  static auto& libraries = *new FileMemo<Strings>;
  const auto found = libraries.get(
      sign, [&] { return find_64_bit_libraries(*folders.get(sign, configured_folders), names); },
      fmt::format("/{}", fmt::join(names, "/")));
  return std::ranges::any_of(*found, [&](const std::string& path) { return search.offer(path); }) ||
         search.offer_in({"/usr/lib/" KTUNE_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib"}, names);
}

bool offer_loaded_libraries(Search& search, const Strings& names) {
  return std::ranges::any_of(loaded_libraries(), [&](const std::string& path) {
    const auto is_it = [&](const std::string& name) { return file_name(path).starts_with(name); };
    return std::ranges::any_of(names, is_it) && search.offer(real_path(path));
  });
}

}  // namespace

Strings loaded_libraries() {
  Strings paths;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        static_cast<Strings*>(found)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

std::string find_as_loader(const std::string& name) {
  const Unfitness any;
  Search search(any);
  if (!offer_library_path(search, {name})) offer_system_libraries(search, {name});
  return search.best();
}

Strings Toolkit::named_roots() const {
  Strings named;
  for (const std::string& name : variables) named.push_back(environment(name.c_str()));
  std::erase(named, "");
  return named;
}

Strings Toolkit::wheel_roots() const {
  Strings found;
  for (const std::string& site : site_folders()) {
    for (const std::string& wheel : wheels) {
      if (std::string root = site + '/' + wheel; access(root.c_str(), F_OK) == 0)
        found.push_back(std::move(root));
    }
  }
  return found;
}

std::string Toolkit::find_library(const Strings& names, const Unfitness& unfitness) const {
  Search search(unfitness);
  if (offer_library_path(search, names) || search.offer_in(library_folders(named_roots()), names) ||
      offer_system_libraries(search, names) || search.offer_in(library_folders(roots), names) ||
      offer_loaded_libraries(search, names)) {
    return search.best();
  }
  search.offer_in(library_folders(wheel_roots()), names);
  return search.best();
}

std::string Toolkit::find_compiler(const char* override_variable, const Strings& names,
                                   const Unfitness& unfitness) const {
  const std::string chosen = environment(override_variable);
  if (chosen.empty()) return real_path(find_library(names, unfitness));
  if (chosen.find('/') == std::string::npos) return real_path(find_library({chosen}));
  return chosen.starts_with('/') && is_file(chosen) ? real_path(chosen) : "";
}

std::string Toolkit::find_companion(const std::string& library, const Strings& names) const {
  const Unfitness any;
  Search search(any);
  return search.offer_in({folder_of(library)}, names) ? search.best() : find_library(names);
}

std::string Toolkit::find_program(const Strings& paths, const Unfitness& unfitness) const {
  Strings names;
  for (const std::string& path : paths) names.push_back(file_name(path));
  Search search(unfitness);
  if (!search.offer_in(named_roots(), paths) &&
      !search.offer_in(split(environment("PATH"), ":"), names) && !search.offer_in(roots, paths)) {
    search.offer_in(wheel_roots(), paths);
  }
  return search.best();
}

Strings Toolkit::find_headers(const std::string& library, const std::string& header) const {
  // A toolkit's own layout, NVIDIA's wheels for CUDA 12, and a distribution's /usr/lib/TRIPLE.
  const std::string folder = folder_of(library);
  Strings found;
  for (const std::string& root :
       Strings{folder + "/..", folder + "/../../cuda_runtime", folder + "/../.."} + named_roots() +
           roots + wheel_roots()) {
    if (root.starts_with('/') && is_file(root + "/include/" + header))
      found.push_back(real_path(root + "/include"));
  }
  return found;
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

int version_number(const std::string& text) {
  char* rest = nullptr;
  const long major = std::strtol(text.c_str(), &rest, 10);
  return static_cast<int>(100 * major + (*rest == '.' ? std::strtol(rest + 1, nullptr, 10) : 0));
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
