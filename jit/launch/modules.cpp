#include "jit/launch/modules.hpp"

namespace ktune::detail {

const Module& ModuleFamily::load(std::string_view code) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = modules_.try_emplace(hash_bytes(code), device_, code);
  if (!is_new) return entry->second;
  try {
    for (const auto& [name, bytes] : writes_)
      entry->second.initialize_variable(name, std::as_bytes(std::span(bytes)));
  } catch (...) {
    modules_.erase(entry);
    throw;
  }
  if (latest_ == nullptr) latest_ = &entry->second;
  return entry->second;
}

void ModuleFamily::write(const std::string& name, std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [digest, module] : modules_) module.write_variable(name, bytes);
  // A shorter write leaves the rest of a longer one in place.
  writes_[name].replace(0, bytes.size(), reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

void ModuleFamily::read(const std::string& name, std::span<std::byte> bytes) const {
  latest_.load()->read_variable(name, bytes);
}

std::map<std::string, std::string> ModuleFamily::writes() const {
  const std::scoped_lock lock(mutex_);
  return writes_;
}

}  // namespace ktune::detail
