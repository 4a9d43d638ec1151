#pragma once

// What a launch or a step owes to the libraries whose arrays it uses.

#include <array>
#include <cstddef>
#include <ktune/buffer.hpp>
#include <map>
#include <memory_resource>
#include <optional>
#include <tuple>
#include <vector>

#include "python/native/arrays.hpp"
#include "python/native/scalars.hpp"

namespace ktune::python {

/// The device of a function or step.
struct Home {
  explicit Home(const Device& its) : device(&its), space(space_of(its)), index(its.info().index) {}

  const Device* device;
  Space space;
  long index;
};

struct StreamClash : Unsuitable {};

/// It runs on their stream, and tells them what it has written to. Use it with the GIL.
class ArrayUse {
 public:
  /// With no `stream`, it takes the one on which its arrays are in use.
  ArrayUse(const Home& where, std::optional<void*> stream)
      : home(where), stream_(stream), stream_given_(stream.has_value()) {}
  ArrayUse(const ArrayUse&) = delete;
  ArrayUse& operator=(const ArrayUse&) = delete;
  ~ArrayUse() {
    for (PyObject* array : written_) Py_DECREF(array);
  }

  void* stream() const { return stream_.value_or(nullptr); }
  /// The same, if the libraries are asked again.
  void* stream_now() const;

  // These three throw StreamClash if earlier arrays are on another stream.

  /// For an array that names its stream.
  void follow(void* stream);
  /// For an array that is on its library's current stream.
  void follow(const Family& family) {
    PyObject*& asked = asked_[family.kind == Family::Kind::cupy ? 0 : 1];
    if (stream_given_ || family.current_stream == nullptr || asked != nullptr) return;
    asked = family.current_stream;
    take_stream(current_stream(family, home.index));
  }
  /// For an address, which may be any library's.
  void follow_any_library();
  /// Starts with the stream that an earlier attempt ended with.
  void take_stream(void* stream);

  /// For tuning, which calls a step's function many times and changes no array.
  void set_for_tuning() { is_for_tuning_ = true; }
  bool is_for_tuning() const { return is_for_tuning_; }
  /// `note` is its Family's note_writes.
  void add_written(PyObject* array, PyObject* note);
  void add_pyopencl(PyObject* array, bool written);
  /// The handle of a part of an allocation. It lasts as long as this does.
  void* part(void* start, std::size_t whole_bytes, std::size_t offset, std::size_t bytes);

  /// Orders the stream after the work that the arrays are waiting for.
  void before_launch(void* stream) const {
    if (pyopencl_.is_valid()) tell_pyopencl("wait_for_arrays", stream);
  }
  void after_launch(void* stream) const;

  const Home home;

 private:
  void tell_pyopencl(const char* function, void* stream) const;

  std::optional<void*> stream_;
  bool stream_given_;
  bool has_addresses_ = false;
  bool is_for_tuning_ = false;
  std::optional<void*> named_stream_;
  std::array<PyObject*, 2> asked_{};  ///< CuPy's and PyTorch's current_stream, if they have been.
  /// Enough that a launch which writes to a dozen tensors allocates nothing.
  alignas(std::max_align_t) std::array<std::byte, 256> room_;
  std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};
  std::pmr::vector<PyObject*> written_{&arena_};  ///< It owns them.
  PyObject* note_writes_ = nullptr;
  nb::object pyopencl_;  ///< What ktune/_opencl.py keeps of them.
  std::map<std::tuple<void*, std::size_t, std::size_t>, Owned<Memory>> parts_;
};

}  // namespace ktune::python
