#pragma once

#include <cstddef>
#include <ktune/device.hpp>
#include <ktune/export.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace ktune {

/// Device memory with no element type. It owns the bytes that it allocated, and moves but does not
/// copy.
class KTUNE_API Memory {
 public:
  /// Allocates count x element_size bytes, uninitialised. Throws DeviceError if they do not fit.
  Memory(Device device, std::size_t count, std::size_t element_size = 1);
  Memory(Memory&& other) noexcept;
  Memory& operator=(Memory&& other) noexcept;
  ~Memory();

  /// The application's own device pointer or cl_mem, which must outlive the result.
  static Memory adopt(Device device, void* native, std::size_t size);
  /// Refers to some of its bytes, and so must not outlive it. Where memory is a handle, the driver
  /// allows only aligned offsets, and any other is an InputError.
  Memory part(std::size_t offset, std::size_t size) const;

  const Device& device() const { return device_; }
  std::size_t size() const { return size_; }
  /// The device pointer or cl_mem. Null if the size is 0.
  void* native() const { return handle_; }

  /// Copies wait for earlier launches on any stream, and are complete when they return.
  void write(std::span<const std::byte> from, std::size_t offset = 0);
  void read(std::span<std::byte> to, std::size_t offset = 0) const;
  /// These take their turn on a stream. Leave the host's bytes alone until it has got that far.
  /// They overlap with other work only if those bytes are pinned.
  void write_async(std::span<const std::byte> from, const Stream& stream, std::size_t offset = 0);
  void read_async(std::span<std::byte> to, const Stream& stream, std::size_t offset = 0) const;
  /// Copies all of `from` to its start, on the device, in its turn on a stream.
  void copy_async(const Memory& from, const Stream& stream);

 private:
  Device device_;
  std::size_t size_ = 0;
  void* handle_ = nullptr;
  bool owns_handle_ = true;
};

/// An array in device memory.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "device memory holds plain data only");

 public:
  /// `count` elements, uninitialised.
  Buffer(const Device& device, std::size_t count) : memory_(device, count, sizeof(T)) {}
  /// A copy of a vector, array or span.
  Buffer(const Device& device, std::span<const T> contents) : Buffer(device, contents.size()) {
    write(contents);
  }

  std::size_t size() const { return memory_.size() / sizeof(T); }
  const Memory& memory() const { return memory_; }
  void* native() const { return memory_.native(); }
  /// Refers to `count` of its elements, and so must not outlive it.
  Buffer part(std::size_t offset, std::size_t count) const {
    return Buffer(memory_.part(offset * sizeof(T), count * sizeof(T)));
  }

  /// Offsets count elements.
  void write(std::span<const T> from, std::size_t offset = 0) {
    memory_.write(std::as_bytes(from), offset * sizeof(T));
  }
  void read(std::span<T> to, std::size_t offset = 0) const {
    memory_.read(std::as_writable_bytes(to), offset * sizeof(T));
  }
  std::vector<T> read() const {
    std::vector<T> contents(size());
    read(contents);
    return contents;
  }
  void write_async(std::span<const T> from, const Stream& stream, std::size_t offset = 0) {
    memory_.write_async(std::as_bytes(from), stream, offset * sizeof(T));
  }
  void read_async(std::span<T> to, const Stream& stream, std::size_t offset = 0) const {
    memory_.read_async(std::as_writable_bytes(to), stream, offset * sizeof(T));
  }
  void copy_async(const Buffer& from, const Stream& stream) {
    memory_.copy_async(from.memory_, stream);
  }

 private:
  explicit Buffer(Memory memory) : memory_(std::move(memory)) {}

  Memory memory_;
};

template <class Contents>
Buffer(const Device&, const Contents&) -> Buffer<typename Contents::value_type>;

namespace detail {
KTUNE_API std::shared_ptr<void> allocate_pinned(const Device& device, std::size_t count,
                                                std::size_t element_size);
}  // namespace detail

/// An array in host memory that the device can copy to and from by itself. It converts to a span.
/// Copies refer to the same elements.
template <class T>
class Pinned {
  static_assert(std::is_trivially_copyable_v<T>, "pinned memory holds plain data only");

 public:
  using value_type = T;

  /// `count` elements, uninitialised.
  Pinned(const Device& device, std::size_t count)
      : memory_(detail::allocate_pinned(device, count, sizeof(T))), count_(count) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return memory_ ? count_ : 0; }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }

 private:
  std::shared_ptr<void> memory_;
  std::size_t count_;
};

/// The application's own device memory, with its length. It owns nothing.
template <class T>
struct View {
  const void* native = nullptr;
  std::size_t count = 0;

  /// For a field of a structure, on a device whose memory has addresses.
  T* data() const { return static_cast<T*>(const_cast<void*>(native)); }
};

/// A device pointer and the number of elements behind it, which tuning needs to know.
template <class T>
View<T> view(T* pointer, std::size_t count) {
  return {pointer, count};
}

/// The same for a handle with no element type, such as a cl_mem: `view<float>(mem, n)`.
template <class T>
  requires(!std::is_void_v<T>)
View<T> view(void* handle, std::size_t count) {
  return {handle, count};
}

/// The size of an OpenCL __local array.
struct Local {
  std::size_t bytes = 0;
};

/// Room for `count` elements. The kernel gets more if its manifest's `local` asks for more.
template <class T>
Local local(std::size_t count = 0) {
  return {count * sizeof(T)};
}

}  // namespace ktune
