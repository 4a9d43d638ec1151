#pragma once

// The parts of the module. ktune/_native.pyi gives their types and says what each does.

#include "python/native/runtime.hpp"

namespace ktune::python {

void bind_devices(nb::module_& module);
void bind_functions(nb::module_& module);

}  // namespace ktune::python
