#pragma once

// Finding the memory behind Python's arrays. CuPy's, PyTorch's and NumPy's are read by their own
// attributes, which costs a small part of what the general protocols do.

#include <cstddef>
#include <cstdint>
#include <ktune/buffer.hpp>
#include <ktune/signature.hpp>
#include <optional>
#include <span>

#include "python/native/dlpack.hpp"
#include "python/native/elements.hpp"

namespace ktune::python {

/// What ktune.Buffer derives from.
struct TypedMemory {
  Owned<Memory> memory;
  Element element;
};

/// Whose memory an address is.
enum class Space : std::uint8_t { host, cuda, hip, other };

Space space_of(const Device& device);

/// What the arrays of one Python type have in common.
struct Family {
  /// An `address` is a ctypes pointer.
  enum class Kind : std::uint8_t { other, numpy, cupy, torch, address, memory };

  Kind kind = Kind::other;
  Space space = Space::other;   ///< Of those that are on a GPU.
  bool may_be_wrapper = false;  ///< It may only stand for other tensors.
  Element element;              ///< Where the type itself tells it.
  // These live for ever.
  PyObject* current_stream = nullptr;  ///< Takes a GPU's index.
  PyObject* note_writes = nullptr;     ///< Takes a tuple of those that have been written to.
  const DlExchange* exchange = nullptr;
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

  /// By the buffer protocol. Throws Unsuitable unless the bytes are contiguous.
  const Py_buffer& take(PyObject* exporter);
  void keep(nb::object owner) { owner_ = std::move(owner); }

 private:
  Py_buffer view_;
  nb::object owner_;
};

Family family_of(PyObject* value);
/// Of a NumPy or PyTorch dtype.
Element element_of(PyObject* dtype);

// These throw Unsuitable for what is not a contiguous array of plain data.

/// Empty for an object that only DLPack can describe.
std::optional<Array> describe_array(PyObject* value, const Family& family, Lease& lease);
/// The producer makes it ready for use on `stream`.
Array describe_dlpack(PyObject* value, void* stream, Lease& lease);
/// Of an object with the buffer protocol.
Array describe_buffer(PyObject* value, const Family& family, Lease& lease);
/// Of any kind of array, which must be in the host's memory.
Array describe_on_host(PyObject* value, const Family& family, Lease& lease);

/// Throws Unsuitable unless the array holds what is expected.
void check_elements(const Expected& expected, const Array& array, PyObject* value);
/// Tells their library, which needs it to find a gradient.
void note_writes(PyObject* note, std::span<PyObject* const> arrays);

void* current_stream(const Family& family, long index);
/// From a ktune, CuPy or PyTorch stream, one with `__cuda_stream__`, or a handle as an integer.
void* read_stream(PyObject* value, const Device& device);

}  // namespace ktune::python
