#pragma once

#include <ktune/function.hpp>
#include <map>
#include <vector>

#include "python/native/array_use.hpp"
#include "python/native/place.hpp"
#include "python/native/quick_call.hpp"

namespace ktune::python {

/// What ktune.Function holds, with what each launch would otherwise have to ask for.
struct Callee {
  Callee(Function ready, Kernel source)
      : function(std::move(ready)),
        kernel(std::move(source)),
        signature(&function->signature()),
        home(function->device()),
        places(places_of(*signature, kernel.options())),
        quick(quick_places(places)) {}

  Owned<Function> function;
  Kernel kernel;
  const Signature* signature;
  Home home;
  std::vector<Place> places;  ///< For each parameter.
  std::vector<QuickPlace> quick;
  nb::object expected = nb::none();  ///< The arrays that the kernel's `args` give as `expect`.
  mutable std::map<const DeviceVariable*, Expected> variables;  ///< Those that have been copied.
};

}  // namespace ktune::python
