#include "python/native/array_use.hpp"

#include <algorithm>
#include <ktune/error.hpp>

namespace ktune::python {
namespace {

/// CUDA's other name for the null stream.
void* const legacy_stream = reinterpret_cast<void*>(1);

}  // namespace

void ArrayUse::take_stream(void* stream) {
  if (stream == legacy_stream) stream = nullptr;
  if (stream_ && *stream_ != stream)
    throw StreamClash{{"an array on another stream than those before it; choose one with stream="}};
  stream_ = stream;
}

void ArrayUse::follow(void* stream) {
  if (stream_given_) return;
  take_stream(stream);
  named_stream_ = stream;
}

void ArrayUse::follow_any_library() {
  if (stream_given_ || has_addresses_ || (home.space != Space::cuda && home.space != Space::hip))
    return;
  has_addresses_ = true;
  static const nb::handle side_streams = from_package("_arrays", "side_streams").release();
  const nb::object streams = side_streams(home.index);
  try {
    for (const nb::handle stream : streams) take_stream(PyLong_AsVoidPtr(stream.ptr()));
  } catch (const StreamClash&) {
    throw StreamClash{
        {"an address, which may be CuPy's or PyTorch's, while those or the arrays before it are "
         "on different streams; choose one with stream="}};
  }
}

void* ArrayUse::stream_now() const {
  if (stream_given_) return stream();
  ArrayUse again(home, std::nullopt);
  try {
    if (named_stream_) again.follow(*named_stream_);
    again.follow({.kind = Family::Kind::cupy, .current_stream = asked_[0]});
    again.follow({.kind = Family::Kind::torch, .current_stream = asked_[1]});
    if (has_addresses_) again.follow_any_library();
  } catch (const StreamClash&) {
    throw InputError("the plan's arrays are now on different streams; choose one with stream=");
  }
  return again.stream();
}

void ArrayUse::add_written(PyObject* array, PyObject* note) {
  note_writes_ = note;
  if (!is_for_tuning_ && std::ranges::find(written_, array) == written_.end())
    Py_INCREF(written_.emplace_back(array));
}

void ArrayUse::add_pyopencl(PyObject* array, bool written) {
  if (!pyopencl_.is_valid()) pyopencl_ = nb::dict();
  static const nb::handle add = from_package("_opencl", "add_array").release();
  add(pyopencl_, nb::handle(array), written);
}

void* ArrayUse::part(void* start, std::size_t whole_bytes, std::size_t offset, std::size_t bytes) {
  if (offset == 0 || bytes == 0) return start;
  if (has_addresses(home.space)) return static_cast<std::byte*>(start) + offset;
  const std::tuple key(start, offset, bytes);
  if (const auto found = parts_.find(key); found != parts_.end()) return found->second->native();
  Memory made = without_gil(
      [&] { return Memory::adopt(*home.device, start, whole_bytes).part(offset, bytes); });
  return parts_.try_emplace(key, std::move(made)).first->second->native();
}

void ArrayUse::tell_pyopencl(const char* function, void* stream) const {
  if (stream == nullptr) stream = without_gil([&] { return home.device->native().stream; });
  from_package("_opencl", function)(pyopencl_, reinterpret_cast<std::uintptr_t>(stream));
}

void ArrayUse::after_launch(void* stream) const {
  if (!written_.empty()) note_writes(note_writes_, written_);
  if (pyopencl_.is_valid()) tell_pyopencl("mark_written", stream);
}

}  // namespace ktune::python
