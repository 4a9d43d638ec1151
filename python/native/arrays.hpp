#pragma once

// Finding the memory behind Python's arrays. CuPy's, PyTorch's and NumPy's are read by their own
// attributes, which costs a small part of what the general protocols do.

#include <cstddef>
#include <cstdint>
#include <ktune/buffer.hpp>
#include <ktune/signature.hpp>
#include <optional>
#include <span>
#include <string>

#include "python/native/dlpack.hpp"
#include "python/native/elements.hpp"
#include "python/native/scalars.hpp"

namespace ktune::python {

/// Whose memory an address is.
enum class Space : std::uint8_t { host, cuda, hip, opencl, other };

Space space_of(const Device& device);
/// Whether an offset is known to be something that can be added to its memory.
inline bool has_addresses(Space space) { return space <= Space::hip; }

/// What the arrays of one Python type have in common.
struct Family {
  /// An `address` is a ctypes pointer.
  enum class Kind : std::uint8_t { other, numpy, cupy, torch, address, pyopencl, memory, marked };

  Kind kind = Kind::other;
  Space space = Space::other;   ///< Of those that are on a GPU.
  bool may_be_wrapper = false;  ///< It may only stand for other tensors.
  bool is_mapping = false;
  Element element;  ///< Where the type itself tells it.
  // These live for ever.
  PyObject* current_stream = nullptr;  ///< Takes a GPU's index.
  PyObject* note_writes = nullptr;     ///< Takes a tuple of those that have been written to.
  const DlExchange* exchange = nullptr;
  PyObject* field_names = nullptr;  ///< A tuple, for a dataclass or a named tuple.
};

struct Array {
  /// Only its `shape` tells.
  static constexpr std::size_t unknown_row = SIZE_MAX;

  void* data = nullptr;
  std::size_t bytes = 0;
  Element element;
  Space space = Space::host;
  long index = -1;  ///< Of its GPU, where that is known.
  bool read_only = false;
  std::optional<void*> stream;    ///< The one on which it says that it is in use.
  std::size_t row = unknown_row;  ///< The length of its last axis, or 0 if it has no other.
  /// It is not C-contiguous, and `bytes` reach from its first element to its last.
  bool is_strided = false;
};

/// PyOpenCL's, which may be a part of the buffer whose handle is `array.data`.
struct OpenclArray {
  Array array;
  std::size_t whole_bytes = 0;
  std::size_t offset = 0;
  void* context = nullptr;
};

/// Keeps an array's memory in place, where the array itself does not.
class Lease {
 public:
  Lease() { view_.obj = nullptr; }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    if (view_.obj != nullptr) PyBuffer_Release(&view_);
  }

  /// By the buffer protocol.
  const Py_buffer& take(PyObject* exporter);
  void keep(nb::object owner) { owner_ = std::move(owner); }

 private:
  Py_buffer view_;
  nb::object owner_;
};

Family family_of(PyObject* value);
/// Of a NumPy or PyTorch dtype.
Element element_of(PyObject* dtype);

// These throw Unsuitable for what is not an array of plain data.

/// Empty for an object that only DLPack can describe.
std::optional<Array> describe_array(PyObject* value, const Family& family, Lease& lease);
/// The producer makes it ready for use on `stream`.
Array describe_dlpack(PyObject* value, void* stream, Lease& lease);
/// Of an object with the buffer protocol.
Array describe_buffer(PyObject* value, const Family& family, Lease& lease);
OpenclArray describe_pyopencl(PyObject* value);
/// Of any kind of array, which must be contiguous and in the host's memory.
Array describe_on_host(PyObject* value, const Family& family, Lease& lease);

/// Throws Unsuitable if it is strided.
void require_contiguous(const Array& array);
/// Throws Unsuitable unless the array holds what is expected.
void check_elements(const Expected& expected, const Array& array, PyObject* value);
inline bool is_misaligned(const void* data, std::uintptr_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(data) & (alignment - 1)) != 0;
}
inline void require_alignment(const void* data, std::uintptr_t alignment) {
  if (!is_misaligned(data, alignment)) return;
  throw Unsuitable{"an array that is not aligned to " + std::to_string(alignment) +
                   " bytes; make a copy that is"};
}
/// Tells their library, which needs it to find a gradient.
void note_writes(PyObject* note, std::span<PyObject* const> arrays);

void* current_stream(const Family& family, long index);
/// From a ktune, CuPy or PyTorch stream, one with `__cuda_stream__`, a PyOpenCL queue, or a handle
/// as an integer.
void* read_stream(PyObject* value, const Device& device);
/// The same, or nothing for None.
inline std::optional<void*> stream_in(nb::handle value, const Device& device) {
  if (value.is_none()) return std::nullopt;
  return read_stream(value.ptr(), device);
}

}  // namespace ktune::python
