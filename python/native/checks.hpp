#pragma once

#include <functional>
#include <ktune/tuning.hpp>
#include <string_view>

#include "python/native/call.hpp"
#include "python/native/field.hpp"

namespace ktune::python {

/// What a caller says of the right results: `reference`, `expect` and `check`. The work on arrays
/// is in ktune/_references.py. Use it with the GIL.
class Checks {
 public:
  /// Tells the elements that the kernel has in the buffer of a name.
  using ScalarAt = std::function<Scalar(std::string_view)>;

  /// The call's arrays must all be on the device, which has finished its work on them.
  Checks(const Call& call, Objects values, const Device& device, ScalarAt scalar_at);

  /// Runs a reference that is a function. `listed` has the arrays that the kernel's `args` expect.
  /// The options refer to this, and to `keys` and `errand`.
  void read(Keys& keys, nb::handle listed, TuneOptions& to, Errand& errand);

 private:
  nb::object outputs_for_python(const Outputs& outputs) const;

  nb::object arguments_;  ///< A ktune._references.Arguments.
  ScalarAt scalar_at_;
  nb::object expected_;  ///< Bytes, by name.
};

}  // namespace ktune::python
