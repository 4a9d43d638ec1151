#pragma once

#include <array>
#include <cstdint>
#include <ktune/function.hpp>
#include <vector>

#include "python/native/array_use.hpp"
#include "python/native/place.hpp"

namespace ktune::python {

/// What a QuickCall needs to know of a parameter.
struct QuickPlace {
  Type type;
  bool is_pointer = false;
  bool is_written = false;
  std::uint8_t code = 0;  ///< DLPack's, for its elements.
};

/// Empty unless the kernel takes only plain numbers and pointers to them.
std::vector<QuickPlace> quick_places(std::span<const Place> places);

/// The commonest call, with numbers and with tensors that are just as the kernel takes them. It
/// touches a fraction of the code and memory that a Call does, and leaves all else to one, errors
/// included. Use it with the GIL.
class QuickCall {
 public:
  static constexpr std::size_t most_arguments = 24;

  QuickCall() {}  // NOLINT(modernize-use-equals-default): that would zero the arrays.

  /// Returns whether it is such a call.
  bool take(std::span<const QuickPlace> places, const Home& home,
            std::span<PyObject* const> values);

  Arguments arguments() const { return {arguments_.data(), count_}; }
  void* stream() const { return stream_; }
  void after_launch() const {
    if (written_count_ != 0) note_writes(note_writes_, {written_.data(), written_count_});
  }

 private:
  std::size_t count_ = 0;
  std::size_t written_count_ = 0;
  void* stream_ = nullptr;
  PyObject* note_writes_ = nullptr;
  union {
    std::array<Argument, most_arguments> arguments_;
  };
  std::array<std::uint64_t, most_arguments> numbers_;
  std::array<PyObject*, most_arguments> written_;
};

/// The family of PyTorch's own tensors, if the value is one and DLPack's exchange API serves it.
/// Otherwise null. It lasts for ever.
const Family* quick_family(PyObject* value);

}  // namespace ktune::python
