#include "python/native/marks.hpp"

#include "python/native/bindings.hpp"

namespace ktune::python {
namespace {

template <bool Marks::* mark>
nb::object with_mark(nb::handle array) {
  if (array.is_none()) return nb::none();
  Marked marked =
      nb::isinstance<Marked>(array) ? nb::cast<const Marked&>(array) : Marked{nb::borrow(array)};
  marked.marks.*mark = true;
  return nb::cast(std::move(marked));
}

}  // namespace

void bind_marks(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Marked>(module, "Marked", "An array that ktune.raw or ktune.strided has marked.")
      .def_ro("array", &Marked::array)
      // A reference gets copies of the arrays themselves.
      .def("__deepcopy__", [](const Marked& self, nb::handle memo) {
        return nb::module_::import_("copy").attr("deepcopy")(self.array, memo);
      });
  module.def("raw", with_mark<&Marks::is_raw>, "array"_a.none(),
             "Lets an aligned array stand for a pointer to any type, such as uint4.");
  module.def("strided", with_mark<&Marks::is_strided>, "array"_a.none(),
             "Lets an array that is not contiguous be passed to a kernel that takes its strides.");
}

}  // namespace ktune::python
