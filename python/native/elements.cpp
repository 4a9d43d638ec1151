#include "python/native/elements.hpp"

#include <algorithm>
#include <array>

#include "python/native/options.hpp"
#include "python/native/results.hpp"
#include "python/native/scalars.hpp"

namespace ktune::python {
namespace {

nb::list layouts_for_python(const std::vector<Layout>& layouts) {
  constexpr std::array kinds{"opaque", "number", "pointer", "array", "structure", "union"};
  const nb::object make = from_package("_layouts", "Layout");
  nb::list all;
  for (const Layout& layout : layouts) {
    nb::list fields;
    for (const Layout::Field& field : layout.fields) {
      if (field.bits == 0)
        fields.append(nb::make_tuple(to_python(field.name), field.layout, field.offset));
    }
    const std::string_view scalar =
        layout.format.empty() || is_descriptor(layout)
            ? scalar_names.at(static_cast<std::size_t>(layout.type.scalar))
            : layout.format;
    all.append(make(kinds.at(static_cast<std::size_t>(layout.kind)), to_python(scalar),
                    layout.type.size, layout.element, layout.count, fields));
  }
  return all;
}

}  // namespace

Element to_element(nb::handle details) {
  const std::string scalar = read_text(details[0], "scalar");
  const auto size = nb::cast<std::uint32_t>(details[1]);
  const auto* found = std::ranges::find(scalar_names, scalar);
  return {{found == scalar_names.end() ? Scalar::other
                                       : static_cast<Scalar>(found - scalar_names.begin()),
           size},
          details.ptr(),
          scalar == "raw" && size == 1};
}

Expected::Expected(const Signature& signature, const Parameter& parameter)
    : signature_(&signature), type_(parameter.type) {
  if (signature.layouts.empty()) {
    if (type_.scalar != Scalar::other) alignment_ = std::max(type_.size & -type_.size, 1U);
    return;
  }
  if (parameter.kind == Parameter::Kind::value) {
    settle_on(parameter.layout);
  } else if (const Layout& own = signature.layouts.at(parameter.layout);
             own.kind == Layout::Kind::pointer) {
    settle_on_pointee(own);
  }
}

Expected::Expected(const Signature& signature, std::uint32_t layout) : signature_(&signature) {
  const Layout& own = signature.layouts.at(layout);
  own.kind == Layout::Kind::pointer ? settle_on_pointee(own) : settle_on(layout);
}

Expected::Expected(const Signature& signature, const DeviceVariable& variable)
    : signature_(&signature) {
  settle_on(variable.layout);
}

void Expected::settle_on(std::uint32_t layout) {
  const Layout* inner = &signature_->layouts.at(layout);
  while (inner->kind == Layout::Kind::array) inner = &signature_->layouts.at(inner->element);
  alignment_ = std::max(inner->alignment, 1U);
  if (inner->kind == Layout::Kind::opaque) return;
  layout_ = inner;
  type_ = inner->type;
}

void Expected::settle_on_pointee(const Layout& pointer) {
  settle_on(pointer.element);
  is_plain_pointee_ = type_.scalar != Scalar::other && lanes() != 3;
}

std::size_t Expected::lanes() const {
  if (layout_ != nullptr) return layout_->count;
  return type_.size / std::max<std::size_t>(bytes_in(type_.scalar), 1);
}

bool Expected::check_closely(const Element& given) const {
  if (layout_ == nullptr || given.details == nullptr) return false;
  for (const auto& [details, has_shape] : accepted_) {
    if (details == given.details) return has_shape;
  }
  const std::vector<Layout>& layouts = signature_->layouts;
  const nb::object verdict = from_package("_layouts", "judge")(
      layouts_for_python(layouts), layout_ - layouts.data(), nb::handle(given.details));
  if (std::string problem = read_text(verdict[0], "problem"); !problem.empty())
    throw Unsuitable{std::move(problem)};
  return accepted_.emplace_back(given.details, nb::cast<bool>(verdict[1])).second;
}

void Expected::check_shape(const Element& given, std::size_t bytes, std::size_t row) const {
  const std::size_t row_bytes = row * given.type.size;
  const bool has_odd_rows = row != 0 && row_bytes % type_.size != 0 && type_.size % row_bytes != 0;
  if (!has_odd_rows && bytes % type_.size == 0) return;
  const std::string room = std::to_string(type_.size / given.type.size);
  throw Unsuitable{
      (has_odd_rows ? "rows of " + std::to_string(row) : std::to_string(bytes / given.type.size)) +
      " numbers, and each element takes the room of " + room + " (" + std::to_string(type_.size) +
      " bytes); give the array the shape (n, " + room + ")"};
}

}  // namespace ktune::python
