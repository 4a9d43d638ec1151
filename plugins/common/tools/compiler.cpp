#include "plugins/common/tools/compiler.hpp"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <vector>

#include "plugins/common/descriptor.hpp"
#include "plugins/common/fingerprint.hpp"

namespace ktune::plugin {
namespace {

namespace fs = std::filesystem;

/// The folder that was current when `settings` last changed.
fs::path origin_of(const std::string& settings) {
  struct Origin {
    std::string settings;
    fs::path folder;
    const Origin* older;
  };
  // A list that only grows needs no lock, which a child of fork could inherit in a locked state.
  static std::atomic<const Origin*> newest;
  const Origin* origin = newest;
  while (origin == nullptr || origin->settings != settings) {
    std::error_code ignored;
    auto made = std::make_unique<Origin>(Origin{settings, fs::current_path(ignored), origin});
    if (newest.compare_exchange_strong(origin, made.get())) origin = made.release();
  }
  return origin->folder;
}

bool is_program(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> programs_called(const std::string& name, const std::string& search_path) {
  std::vector<std::string> found;
  for (const std::string& folder : split(search_path, ":")) {
    if (is_program(folder + "/" + name)) found.push_back(folder + "/" + name);
  }
  return found;
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  fs::path real = fs::canonical(path, error);
  return error ? fs::path(path) : real;
}

std::string glob_escaped(const std::string& text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// A driver changes less often than the code generator behind it: cc1plus, or Clang's libraries.
std::vector<fs::path> code_generators(const fs::path& driver) {
  const std::string name = driver.filename();
  const std::string last = name.substr(name.rfind('-') + 1);
  const bool versioned = last.find_first_not_of("0123456789.") == std::string::npos;
  const std::string gcc = "{lib,lib64,libexec}/gcc/*/" + (versioned ? last : "") + "*/cc1plus";
  const std::string clang = "{lib,lib64}/{libclang-cpp.so.*,libLLVM*.so.1*}";
  std::vector<fs::path> found;
  for (const std::string& match : matching_paths(driver.parent_path().parent_path() / "",
                                                 contains(name, "clang") ? clang : gcc)) {
    fs::path real = resolved(match);
    if (std::ranges::find(found, real) == found.end()) found.push_back(std::move(real));
  }
  return found;
}

std::string describe_file(const std::string& label, const fs::path& file) {
  constexpr std::size_t digits = 16;
  return label + " " + fingerprint(file).substr(0, digits);
}

std::string describe_driver(const fs::path& driver) {
  std::string text = describe_file(driver.filename(), driver);
  for (const fs::path& part : code_generators(driver)) {
    text += ", " + describe_file(part.filename(), part);
  }
  return text;
}

/// Empty if the file is not a script.
std::string script_text(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  char start[2];
  const bool script = pread(file.number(), start, 2, 0) == 2 && start[0] == '#' && start[1] == '!';
  return script ? file.read_all() : "";
}

bool is_ccache(const fs::path& program) { return program.filename() == "ccache"; }

/// The identity of the compiler that a wrapper reaches by `name`, or nothing.
std::string describe_wrapped(const std::string& name, const std::string& search_path) {
  for (const std::string& candidate :
       name.starts_with('/') ? std::vector{name} : programs_called(name, search_path)) {
    const fs::path real = resolved(candidate);
    if (is_program(real) && !is_ccache(real) && script_text(real).empty()) {
      return ", " + describe_driver(real);
    }
  }
  return {};
}

}  // namespace

Strings matching_paths(const std::string& start, const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&matches, globfree);
  if (glob((glob_escaped(start) + pattern).c_str(), GLOB_BRACE, nullptr, &matches) != 0) return {};
  return {matches.gl_pathv, matches.gl_pathv + matches.gl_pathc};
}

std::optional<Compiler> Compiler::find(const std::string& chosen, const Strings& names) {
  const char* const given = std::getenv("PATH");
  const std::string path = given != nullptr ? given : "/usr/bin:/bin";
  const fs::path origin = origin_of(chosen + '\n' + path);

  std::string folders;
  for (const std::string& folder : split(path, ":")) folders += (origin / folder).string() + ":";
  const auto found = [&](const std::string& program) {
    return Compiler{program, folders + "/usr/bin:/bin"};
  };

  if (chosen.find('/') != std::string::npos) {
    if (is_program(origin / chosen)) return found(origin / chosen);
    return std::nullopt;
  }
  for (const std::string& name : chosen.empty() ? names : Strings{chosen}) {
    const std::vector<std::string> programs = programs_called(name, folders);
    if (!programs.empty()) return found(programs.front());
  }
  return std::nullopt;
}

std::string Compiler::identity() const {
  const fs::path real = resolved(program);
  if (is_ccache(real))
    return "ccache" + describe_wrapped(fs::path(program).filename(), search_path);

  const std::string script = script_text(real);
  if (script.empty()) return describe_driver(real);
  std::string text = describe_file("script", real);
  for (const std::string& word : split(script, " \t\n\"'=;()")) {
    if (word.find("++") != std::string::npos) text += describe_wrapped(word, search_path);
  }
  return text;
}

}  // namespace ktune::plugin
