#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <ktune/buffer.hpp>
#include <ktune/detail/units.hpp>
#include <utility>

#include "base/access.hpp"
#include "core/runtime/device/allocations.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune {

using namespace detail;

namespace {

void check_bounds(const char* verb, std::size_t bytes, std::size_t offset, std::size_t size) {
  if (offset <= size && bytes <= size - offset) return;
  throw InputError(
      fmt::format("cannot {} {} bytes at offset {}: the buffer has {}", verb, bytes, offset, size));
}

void check_stream(const Stream& stream, const Device& device) {
  if (share_context(stream.device(), device)) return;
  throw InputError(fmt::format("a buffer on {} cannot be copied by another context's stream, on {}",
                               device.id(), stream.device().id()));
}

}  // namespace

Memory::Memory(Device device, std::size_t count, std::size_t element_size)
    : device_(std::move(device)) {
  const DeviceInfo& info = device_.info();
  const bool overflows = __builtin_mul_overflow(count, element_size, &size_);
  const auto attempt = [&] {
    return fmt::format(
        "cannot allocate {} on {} ({})",
        overflows ? fmt::format("{} x {} bytes", count, element_size) : format_bytes(size_),
        info.id, info.name);
  };
  if (overflows || size_ > info.max_allocation_bytes) {
    throw PluginFailure(
        KTUNE_ERROR_OUT_OF_MEMORY,
        fmt::format("{}: it has {} of memory, and allows {} in one piece", attempt(),
                    format_bytes(info.memory_bytes), format_bytes(info.max_allocation_bytes)));
  }
  if (size_ == 0) return;
  DeviceState& state = *Access::state(device_);
  if (ktune_error* error = state.plugin().allocate(state.hold(), size_, &handle_)) {
    state.drop();
    raise(error, attempt());
  }
  const auto start = reinterpret_cast<std::uintptr_t>(handle_);
  note_allocation(state, {start, start + size_, element_size});
}

// The device is copied, so that what is left behind is an empty buffer that still works.
Memory::Memory(Memory&& other) noexcept
    : device_(other.device_),  // NOLINT(performance-move-constructor-init)
      size_(std::exchange(other.size_, 0)),
      handle_(std::exchange(other.handle_, nullptr)),
      owns_handle_(other.owns_handle_) {}

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(size_, other.size_);
  std::swap(handle_, other.handle_);
  std::swap(owns_handle_, other.owns_handle_);
  return *this;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a live device's context is open, so nothing throws.
Memory::~Memory() {
  DeviceState& state = *Access::state(device_);
  if (handle_ == nullptr) return;
  if (owns_handle_) forget_allocation(handle_);
  if (owns_handle_ && state.alive()) state.plugin().release_memory(state.context(), handle_);
  state.drop();
}

Memory Memory::adopt(Device device, void* native, std::size_t size) {
  Memory memory(std::move(device), 0);
  if (size == 0) return memory;
  if (native == nullptr) throw InputError(fmt::format("a null pointer cannot have {} bytes", size));
  Access::state(memory.device_)->hold();
  memory.size_ = size;
  memory.handle_ = native;
  memory.owns_handle_ = false;
  return memory;
}

Memory Memory::part(std::size_t offset, std::size_t size) const {
  check_bounds("take", size, offset, size_);
  DeviceState& state = *Access::state(device_);
  if (size == 0 || size == size_) return adopt(device_, handle_, size);
  if (!state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY))
    return adopt(device_, static_cast<std::byte*>(handle_) + offset, size);
  const std::string attempt =
      fmt::format("a part of a buffer on {} cannot start at byte {}", device_.id(), offset);
  if (state.plugin().create_view == nullptr) {
    if (offset == 0) return adopt(device_, handle_, size);
    throw InputError(attempt + ": its back end has no parts of buffers");
  }
  void* handle = nullptr;
  try {
    check(state.plugin().create_view(state.context(), handle_, offset, size, &handle), attempt);
  } catch (const PluginFailure& failure) {
    throw InputError(failure.what());
  }
  Memory memory = adopt(device_, handle, size);
  memory.owns_handle_ = true;
  note_part(handle, handle_, offset);
  return memory;
}

void Memory::write(std::span<const std::byte> from, std::size_t offset) {
  check_bounds("write", from.size(), offset, size_);
  if (from.empty()) return;
  DeviceState& state = *Access::state(device_);
  check(state.plugin().write(state.context(), handle_, offset, from.data(), from.size()),
        device_.id());
}

void Memory::read(std::span<std::byte> to, std::size_t offset) const {
  check_bounds("read", to.size(), offset, size_);
  if (to.empty()) return;
  DeviceState& state = *Access::state(device_);
  check(state.plugin().read(state.context(), to.data(), handle_, offset, to.size()), device_.id());
}

void Memory::write_async(std::span<const std::byte> from, const Stream& stream,
                         std::size_t offset) {
  check_bounds("write", from.size(), offset, size_);
  check_stream(stream, device_);
  if (from.empty()) return;
  DeviceState& state = *Access::state(device_);
  if (state.plugin().write_async == nullptr) {
    stream.synchronize();
    return write(from, offset);
  }
  check(state.plugin().write_async(state.context(), handle_, offset, from.data(), from.size(),
                                   stream.native()),
        device_.id());
}

void Memory::read_async(std::span<std::byte> to, const Stream& stream, std::size_t offset) const {
  check_bounds("read", to.size(), offset, size_);
  check_stream(stream, device_);
  if (to.empty()) return;
  DeviceState& state = *Access::state(device_);
  if (state.plugin().read_async == nullptr) {
    stream.synchronize();
    return read(to, offset);
  }
  check(state.plugin().read_async(state.context(), to.data(), handle_, offset, to.size(),
                                  stream.native()),
        device_.id());
}

void Memory::copy_async(const Memory& from, const Stream& stream) {
  check_bounds("write", from.size_, 0, size_);
  check_stream(stream, device_);
  check_stream(stream, from.device_);
  if (from.size_ == 0 || from.handle_ == handle_) return;
  DeviceState& state = *Access::state(device_);
  const ktune_plugin& plugin = state.plugin();
  const auto to_address = reinterpret_cast<std::uintptr_t>(handle_);
  const auto from_address = reinterpret_cast<std::uintptr_t>(from.handle_);
  if (!state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY) && to_address < from_address + from.size_ &&
      from_address < to_address + from.size_)
    throw InputError("cannot copy between two parts of a buffer that overlap");
  if (plugin.copy_async == nullptr) {
    stream.synchronize();
    return check(plugin.copy(state.context(), handle_, from.handle_, from.size_), device_.id());
  }
  check(plugin.copy_async(state.context(), handle_, from.handle_, 0, from.size_, stream.native()),
        device_.id());
}

std::shared_ptr<void> detail::allocate_pinned(const Device& device, std::size_t count,
                                              std::size_t element_size) {
  constexpr std::size_t alignment = 256;
  const std::string attempt =
      fmt::format("cannot pin {} x {} bytes for {}", count, element_size, device.id());
  std::size_t size = 0;
  // A system that overcommits would grant more, and end the process when it is touched.
  if (__builtin_mul_overflow(count, element_size, &size) ||
      size / sysconf(_SC_PAGESIZE) > static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES))) {
    throw PluginFailure(KTUNE_ERROR_OUT_OF_MEMORY, attempt + ": the machine has less memory");
  }
  if (size == 0) return nullptr;
  DeviceState& state = *Access::state(device);
  void* memory = nullptr;
  if (state.plugin().allocate_pinned == nullptr) {
    if (posix_memalign(&memory, alignment, size) != 0)
      throw PluginFailure(KTUNE_ERROR_OUT_OF_MEMORY, attempt + ": out of memory");
    return {memory, [](void* owned) { std::free(owned); }};
  }
  const HeldContext context(state);
  check(state.plugin().allocate_pinned(context.get(), size, &memory), attempt);
  return own_handle(device, memory, state.plugin().release_pinned);
}

}  // namespace ktune
