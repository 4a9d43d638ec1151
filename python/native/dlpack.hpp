#pragma once

// What the binding uses of version 1 of DLPack's C interface.

#include <cstdint>

namespace ktune::python {

/// A DLTensor.
struct DlTensor {
  char* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t dimensions;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t offset;

  /// The number of its elements if it is C-contiguous, and else -1.
  std::int64_t packed_count() const {
    std::int64_t count = 1;
    for (std::int32_t axis = dimensions - 1; axis >= 0; --axis) {
      if (strides != nullptr && shape[axis] > 1 && strides[axis] != count) return -1;
      count *= shape[axis];
    }
    return count;
  }
};

/// A DLManagedTensorVersioned.
struct DlVersioned {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  DlTensor tensor;
};

inline constexpr std::uint64_t dl_read_only_or_copied = 3;

/// A DLPackExchangeAPI: the functions with which a type describes its arrays to C.
struct DlExchange {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* earlier;
  void* allocate;
  void* export_owned;
  void* import_owned;
  /// May be null. It waits for nothing, and returns 0 or sets Python's error.
  int (*describe)(void* array, DlTensor* tensor);
  /// The stream on which its library now works. It returns likewise.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** stream);
};

enum DlCode : std::uint8_t { dl_int = 0, dl_uint = 1, dl_float = 2, dl_bfloat = 4, dl_bool = 6 };
enum DlDevice : std::uint8_t { dl_cpu = 1, dl_cuda = 2, dl_rocm = 10 };

}  // namespace ktune::python
