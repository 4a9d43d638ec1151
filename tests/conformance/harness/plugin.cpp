#include "tests/conformance/harness/plugin.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <list>
#include <string_view>

#include "tests/conformance/harness/lowering.hpp"

namespace ktune::harness {
namespace {

namespace fs = std::filesystem;

/// Lets a capturing lambda serve as a `receive` callback, with its address as `user`.
template <class Receiver, class... Arguments>
void forward_to(void* user, Arguments... arguments) {
  (*static_cast<Receiver*>(user))(arguments...);
}

void scrub(std::string_view pattern) {
  const bool prefix = pattern.ends_with('*');
  if (prefix) pattern.remove_suffix(1);
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (prefix ? name.starts_with(pattern) : name == pattern) names.emplace_back(name);
  }
  for (const std::string& name : names) unsetenv(name.c_str());
}

/// The surroundings that a worker gives a compiler.
class WorkerScope {
 public:
  explicit WorkerScope(const ktune_plugin& table) {
    for (const auto* name = table.scrubbed_variables; name != nullptr && *name != nullptr; ++name) {
      scrub(*name);
    }
    fs::current_path(folder_.path());
  }
  WorkerScope(const WorkerScope&) = delete;
  WorkerScope& operator=(const WorkerScope&) = delete;
  ~WorkerScope() {
    std::error_code ignored;
    fs::current_path(previous_, ignored);
  }

  const TemporaryFolder& folder() const { return folder_; }

 private:
  fs::path previous_ = fs::current_path();
  TemporaryFolder folder_;
};

template <class T>
std::vector<const T*> addresses(const std::vector<T>& items) {
  std::vector<const T*> result;
  result.reserve(items.size());
  for (const T& item : items) result.push_back(&item);
  return result;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> result;
  result.reserve(strings.size());
  for (const std::string& text : strings) result.push_back(text.c_str());
  return result;
}

}  // namespace

void check(ktune_error* error) {
  if (error == nullptr) return;
  const int code = error->code;
  const std::string message = error->message;
  error->release(error);
  throw PluginError(code, message);
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "ktune-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void TemporaryFolder::write(const std::string& name, const std::string& text) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << text;
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  setenv(name, value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (previous_) {
    setenv(name_, previous_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

Plugin::Plugin(const std::string& path) : path_(fs::absolute(path)) {
  void* library = dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* get_table = library != nullptr ? dlsym(library, "ktune_get_plugin") : nullptr;
  if (get_table == nullptr) throw std::runtime_error(dlerror());
  const ktune_plugin* given = reinterpret_cast<decltype(&ktune_get_plugin)>(get_table)();
  if (given == nullptr) throw std::runtime_error(path + ": ktune_get_plugin gives no table");
  // The functions that an older plugin's table is too short for stay null.
  static std::list<ktune_plugin> tables;
  table_ = static_cast<ktune_plugin*>(
      std::memcpy(&tables.emplace_back(), given, std::min(given->struct_size, sizeof *given)));
  if (table_->name == nullptr || table_->describe_target == nullptr ||
      table_->list_devices == nullptr)
    throw std::runtime_error(
        path + ": its table lacks struct_size, name, describe_target or list_devices");
}

Target Plugin::describe_target(const std::string& name) const {
  Target target;
  auto receive = [&](const ktune_target_info* info) {
    target = {info->name, info->compiler, info->predefines};
  };
  check(table_->describe_target(name.c_str(), &receive, forward_to<decltype(receive)>));
  return target;
}

std::vector<Device> Plugin::list_devices() const {
  std::vector<Device> devices;
  auto receive = [&](const ktune_device_info* info) {
    ktune_device_info numbers = *info;
    numbers.name = numbers.vendor = numbers.driver = numbers.pci_address = nullptr;
    numbers.extensions = numbers.platform = nullptr;
    numbers.targets = nullptr;
    devices.push_back({static_cast<std::uint32_t>(devices.size()),
                       info->name,
                       info->vendor,
                       info->driver,
                       info->pci_address,
                       {info->targets, info->targets + info->target_count},
                       numbers});
  };
  check(table_->list_devices(&receive, forward_to<decltype(receive)>));
  return devices;
}

Binary Plugin::compile(const Request& request) const {
  const WorkerScope worker(*table_);
  std::vector<ktune_file> headers;
  for (const auto& [name, text] : request.headers) {
    worker.folder().write(name, text);
    headers.push_back({sizeof(ktune_file), name.c_str(), text.c_str()});
  }
  std::vector<ktune_entry> entries;
  entries.reserve(request.entries.size());
  for (const Entry& entry : request.entries) {
    entries.push_back({sizeof(ktune_entry), entry.name.c_str(), entry.cooperates ? 1 : 0,
                       entry.parameter_types.data(), entry.parameter_types.size()});
  }
  const auto header_list = addresses(headers);
  const auto entry_list = addresses(entries);
  const auto options = c_strings(request.options);
  const auto folders = c_strings(request.include_folders);
  ktune_compile_request raw{.struct_size = sizeof raw,
                            .target = request.target.c_str(),
                            .language = request.language,
                            .source = request.source.c_str(),
                            .headers = header_list.data(),
                            .header_count = header_list.size(),
                            .options = options.data(),
                            .option_count = options.size(),
                            .entries = entry_list.data(),
                            .entry_count = entry_list.size(),
                            .include_folders = folders.data(),
                            .include_folder_count = folders.size(),
                            .max_registers = request.max_registers,
                            .fast_math = request.fast_math ? 1U : 0U};
  detail::Lowering lowering;
  if ((table_->features & KTUNE_PLUGIN_TAKES_LOWERED) != 0 &&
      (request.language & (KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP)) != 0) {
    lowering = lower(*table_, path_, raw);
    raw.source = lowering.source.c_str();
    raw.loops = lowering.loops.c_str();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      entries[i].cooperates = lowering.kernels[i].waits ? 1 : 0;
      entries[i].loops_obstacle = lowering.kernels[i].obstacle.c_str();
      entries[i].max_threads = lowering.kernels[i].max_threads;
    }
  }
  Binary binary;
  auto receive = [&](const ktune_compile_result* result) {
    binary.bytes.assign(static_cast<const char*>(result->binary), result->binary_size);
    binary.log = result->log;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      binary.entries[entries[i].name] = {result->entries[i]->symbol,
                                         *result->entries[i]->resources};
    }
    binary.system_files.assign(result->system_files,
                               result->system_files + result->system_file_count);
  };
  check(table_->compile(&raw, &receive, forward_to<decltype(receive)>));
  if (!lowering.failure.empty()) throw PluginError(KTUNE_ERROR_COMPILE, lowering.failure);
  return binary;
}

Binary Plugin::specialize(const std::string& target, Binary binary,
                          const std::vector<std::uint32_t>& blocks) const {
  const WorkerScope worker(*table_);
  const std::string original = binary.bytes;
  auto request = sized<ktune_specialize_request>();
  request.target = target.c_str();
  request.binary = original.data();
  request.binary_size = original.size();
  request.blocks = blocks.data();
  request.block_count = blocks.size() / 3;
  auto receive = [&](const void* bytes, std::size_t size) {
    binary.bytes.assign(static_cast<const char*>(bytes), size);
  };
  check(table_->specialize(&request, &receive, forward_to<decltype(receive)>));
  return binary;
}

}  // namespace ktune::harness
