#pragma once

#include <ktune/plugin.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

/// C++ wrappers with which tests call a plugin as ktune does, through plugin.h.
namespace ktune::harness {

/// An error that a plugin returned.
class PluginError : public std::runtime_error {
 public:
  PluginError(int code, const std::string& message) : std::runtime_error(message), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

/// Releases `error` and throws it as a PluginError, unless it is null.
void check(ktune_error* error);

/// What `body` throws, or an error of code 0 if it succeeds.
template <class Body>
PluginError error_of(const Body& body) {
  try {
    body();
  } catch (const PluginError& error) {
    return error;
  }
  return {0, "no error"};
}

/// A zeroed structure of the interface with its size filled in.
template <class Struct>
Struct sized() {
  Struct value{};
  value.struct_size = sizeof(Struct);
  return value;
}

/// An empty folder that is removed with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Makes the folders in `name` too.
  void write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable, and then puts back what was there.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

struct Target {
  std::string name;
  std::string compiler;
  std::string predefines;
};

struct Device {
  std::uint32_t index = 0;
  std::string name;
  std::string vendor;
  std::string driver;
  std::string pci_address;
  std::vector<std::string> targets;
  ktune_device_info info{};  ///< For its numbers. Its pointers are null.
};

struct Entry {
  std::string name;
  bool cooperates = false;
  std::vector<const char*> parameter_types;  ///< For C.
};

struct Request {
  std::string target;
  std::uint32_t language = 0;
  std::string source;
  std::vector<Entry> entries;
  std::map<std::string, std::string> headers;  ///< Text by name.
  std::vector<std::string> options;
  std::vector<std::string> include_folders;
  std::uint32_t max_registers = 0;
  bool fast_math = false;
};

struct CompiledEntry {
  std::string symbol;
  ktune_resources resources{};
};

struct Binary {
  std::string bytes;
  std::string log;
  std::map<std::string, CompiledEntry> entries;  ///< By the name in the request.
  std::vector<std::string> system_files;
};

/// An open plugin. Its functions throw PluginError.
class Plugin {
 public:
  explicit Plugin(const std::string& path);

  const ktune_plugin* table() const { return table_; }
  const ktune_plugin* operator->() const { return table_; }

  Target describe_target(const std::string& name) const;
  std::vector<Device> list_devices() const;

  /// These two act as a worker does: they unset the scrubbed variables and run in a private
  /// current folder. So no other thread may run meanwhile.
  Binary compile(const Request& request) const;
  /// `blocks` holds the x, y and z of each block.
  Binary specialize(const std::string& target, Binary binary,
                    const std::vector<std::uint32_t>& blocks) const;

 private:
  const ktune_plugin* table_;
  std::string path_;
};

}  // namespace ktune::harness
