#include "python/native/checks.hpp"

#include "python/native/options.hpp"
#include "python/native/results.hpp"

namespace ktune::python {

Checks::Checks(const Call& call, Objects values, const Device& device, ScalarAt scalar_at)
    : scalar_at_(std::move(scalar_at)) {
  nb::list all;
  for (PyObject* value : values) all.append(nb::handle(value));
  arguments_ = from_package("_references", "Arguments")(Device(device), all, call.arrays());
}

nb::object Checks::outputs_for_python(const Outputs& outputs) const {
  nb::dict buffers;
  for (const auto& [path, bytes] : outputs.buffers) {
    buffers[to_python(path)] = arguments_.attr("output")(
        to_python(path), nb::bytearray(bytes.data(), bytes.size()),
        to_python(scalar_names.at(static_cast<std::size_t>(scalar_at_(path)))));
  }
  return from_package("results", "Outputs")(to_python(outputs.config), buffers);
}

void Checks::read(Keys& keys, nb::handle listed, TuneOptions& to, Errand& errand) {
  const Field* reference = keys.find("reference");
  const Field* expect = keys.find("expect");
  const nb::handle check = read_callback(keys, "check");
  if (keys.find("rtol") != nullptr || keys.find("atol") != nullptr) {
    throw InputError(
        R"(tolerances belong to a kernel's `args` or a step's `buffers`, as in {"y": {"rtol": 1e-3}})");
  }
  keys.finish();

  if (reference != nullptr && nb::isinstance<Kernel>(reference->value)) {
    to.reference = nb::cast<Kernel>(reference->value);
    reference = nullptr;
  } else if (reference != nullptr && PyCallable_Check(reference->value.ptr()) == 0) {
    reference->fail("a Kernel or a function");
  }
  const auto or_none = [](const Field* field) { return field ? field->value : nb::none(); };
  expected_ = arguments_.attr("expected")(or_none(reference), or_none(expect), listed);
  for (const auto& [path, contents] : nb::borrow<nb::dict>(expected_)) {
    const auto bytes = nb::borrow<nb::bytes>(contents);
    to.expect[read_text(path, "expect")] = {static_cast<const std::byte*>(bytes.data()),
                                            bytes.size()};
  }

  if (!check.is_valid()) return;
  to.check = [this, &errand, check](const Outputs& outputs) {
    bool right = false;
    errand.ask([&] {
      const nb::object verdict = check(outputs_for_python(outputs));
      if (verdict.is_none()) throw InputError("`check` must return True or False, not None");
      right = static_cast<bool>(nb::bool_(verdict));
    });
    return right;
  };
}

}  // namespace ktune::python
