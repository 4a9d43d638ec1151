#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/conformance/harness/plugin.hpp"

namespace ktune::harness {

/// Owns a handle of a plugin.
template <class T>
using Owned = std::unique_ptr<T, std::function<void(T*)>>;

/// An open device. It must outlive all that is made from it.
class Context {
 public:
  Context(const Plugin& plugin, std::uint32_t index);
  /// Adopts an application's handles.
  Context(const Plugin& plugin, const ktune_native& native);

  const ktune_plugin* table() const { return table_; }
  ktune_context* get() const { return handle_.get(); }
  std::uint32_t index() const { return index_; }

  ktune_native native() const;
  Owned<void> allocate(std::size_t size) const;
  Owned<void> create_stream() const;
  void synchronize(ktune_stream stream = nullptr) const;
  void write(ktune_memory to, std::size_t offset, const void* from, std::size_t size) const;
  void read(void* to, ktune_memory from, std::size_t offset, std::size_t size) const;

 private:
  const ktune_plugin* table_;
  std::uint32_t index_ = UINT32_MAX;
  Owned<ktune_context> handle_;
};

template <class T>
class Buffer {
 public:
  Buffer(const Context& context, const std::vector<T>& values)
      : context_(&context), count_(values.size()), memory_(context.allocate(bytes())) {
    context.write(get(), 0, values.data(), bytes());
  }
  /// Filled with zeros.
  Buffer(const Context& context, std::size_t count) : Buffer(context, std::vector<T>(count)) {}

  ktune_memory get() const { return memory_.get(); }
  std::size_t bytes() const { return count_ * sizeof(T); }
  std::vector<T> read() const {
    std::vector<T> values(count_);
    context_->read(values.data(), get(), 0, bytes());
    return values;
  }

 private:
  const Context* context_;
  std::size_t count_;
  Owned<void> memory_;
};

/// An OpenCL __local array, as an argument.
struct Local {
  std::size_t bytes;
};

/// A copy of a kernel's argument: a value, a Buffer, nullptr or a Local.
class Argument {
 public:
  template <class T>
  Argument(const T& value) : size_(sizeof value) {
    const auto* first = reinterpret_cast<const std::byte*>(&value);
    bytes_.assign(first, first + size_);
  }
  template <class T>
  Argument(const Buffer<T>& buffer) : Argument(buffer.get()) {}
  Argument(std::nullptr_t) : Argument(ktune_memory{}) {}
  Argument(Local local) : size_(local.bytes) {}

  void* address() const { return bytes_.empty() ? nullptr : const_cast<std::byte*>(bytes_.data()); }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_;
  std::vector<std::byte> bytes_;
};

/// All of a launch but its arguments.
struct Shape {
  std::uint32_t dimensions = 1;
  std::array<std::uint64_t, 3> grid{1, 1, 1};
  std::array<std::uint32_t, 3> block{1, 1, 1};
  std::uint64_t shared_bytes = 0;
  std::uint32_t cache_config = KTUNE_CACHE_PREFER_NONE;
  ktune_stream stream = nullptr;
  std::uint32_t shared_carveout = 0;
  ktune_launch_modes modes{};
};

/// A launch, with copies of its arguments.
class PackedLaunch {
 public:
  PackedLaunch(const Shape& shape, std::vector<Argument> arguments);
  PackedLaunch(const PackedLaunch&) = delete;
  PackedLaunch& operator=(const PackedLaunch&) = delete;

  const ktune_launch* get() const { return &launch_; }

 private:
  std::vector<Argument> arguments_;
  std::vector<void*> addresses_;
  std::vector<std::size_t> sizes_;
  ktune_launch launch_ = sized<ktune_launch>();
};

inline Shape linear(std::uint64_t blocks, std::uint32_t threads, ktune_stream stream = nullptr) {
  return {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}, .stream = stream};
}

/// A kernel, valid as long as its module.
class Function {
 public:
  Function(const ktune_plugin* table, ktune_function* handle) : table_(table), handle_(handle) {}

  ktune_function* get() const { return handle_; }
  ktune_resources resources() const;
  void launch(const Shape& shape, const std::vector<Argument>& arguments) const;
  /// In milliseconds. With a count, the mean of so many launches in a row.
  double time(const Shape& shape, const std::vector<Argument>& arguments,
              std::uint32_t count = 0) const;

 private:
  const ktune_plugin* table_;
  ktune_function* handle_;
};

struct Variable {
  ktune_memory memory = nullptr;
  std::size_t size = 0;
};

class Module {
 public:
  Module(const Context& context, const Binary& binary);

  ktune_module* get() const { return handle_.get(); }
  /// Takes an entry's name in the request. Any other name is passed on as a symbol.
  Function function(const std::string& name) const;
  Variable variable(const std::string& name) const;

 private:
  const ktune_plugin* table_;
  std::map<std::string, CompiledEntry> entries_;
  Owned<ktune_module> handle_;
};

}  // namespace ktune::harness
