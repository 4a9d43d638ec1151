#pragma once

#include "python/native/runtime.hpp"

namespace ktune::python {

/// What a caller vouches for, so that an array need not be as its parameter's type says.
struct Marks {
  bool is_raw = false;      ///< Its elements may have any type.
  bool is_strided = false;  ///< The kernel is told its strides.
};

/// What ktune.raw and ktune.strided give.
struct Marked {
  nb::object array;
  Marks marks;
};

}  // namespace ktune::python
