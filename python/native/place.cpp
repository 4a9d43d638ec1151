#include "python/native/place.hpp"

#include <algorithm>
#include <iterator>

#include "python/native/scalars.hpp"

namespace ktune::python {
namespace {

bool has_addresses_in(const Signature& signature, const Layout& layout) {
  if (layout.kind == Layout::Kind::pointer || is_descriptor(layout)) return true;
  if (layout.kind == Layout::Kind::array)
    return has_addresses_in(signature, signature.layouts.at(layout.element));
  return std::ranges::any_of(layout.fields, [&](const Layout::Field& field) {
    return has_addresses_in(signature, signature.layouts.at(field.layout));
  });
}

const Layout* field_named(const Signature& signature, const Layout& structure,
                          std::string_view name) {
  for (const Layout::Field& field : structure.fields) {
    const Layout* own = &signature.layouts.at(field.layout);
    if (field.name == name) return own;
    if (const Layout* inner = field.name.empty() ? field_named(signature, *own, name) : nullptr)
      return inner;
  }
  return nullptr;
}

}  // namespace

Place::Place(const Signature& of, const Parameter& top, bool with_recipe)
    : read_only(top.read_only),
      is_pointer(top.kind == Parameter::Kind::buffer),
      has_recipe(with_recipe),
      type(top.type),
      expected(of, top),
      name(top.name),
      spelling(top.spelling),
      signature(&of),
      parameter(&top),
      layout(of.layouts.empty() ? nullptr : &of.layouts.at(top.layout)) {
  classify();
  if (top.kind == Parameter::Kind::local) kind = Kind::local;
  if (top.kind == Parameter::Kind::handle) kind = Kind::handle;
}

Place::Place(const Place& parent, std::string its_name, std::uint32_t its_layout, std::uint32_t at)
    : has_recipe(parent.has_recipe),
      offset(at),
      expected(*parent.signature, its_layout),
      name(std::move(its_name)),
      signature(parent.signature),
      parameter(parent.parameter),
      layout(&signature->layouts.at(its_layout)) {
  is_pointer = layout->kind == Layout::Kind::pointer;
  read_only = layout->read_only;
  type = is_pointer ? signature->layouts.at(layout->element).type : layout->type;
  spelling = layout->name;
  classify();
}

void Place::classify() {
  const bool has_pointee = layout != nullptr && layout->kind == Layout::Kind::pointer;
  const Layout* contents = has_pointee ? &signature->layouts.at(layout->element) : layout;
  const std::string_view format = contents == nullptr ? std::string_view() : contents->format;
  if (format == "tensor_map") {
    kind = Kind::tensor_map;
  } else if (is_pointer) {
    kind = Kind::pointer;
  } else if (format == "texture") {
    kind = Kind::texture;
  } else if (layout != nullptr && layout->kind == Layout::Kind::array) {
    kind = Kind::array;
  } else if (type.scalar == Scalar::other) {
    kind = Kind::structure;
  } else {
    kind = type.size == bytes_in(type.scalar) ? Kind::number : Kind::vector;
  }
  holds_addresses =
      contents == nullptr ? kind == Kind::structure : has_addresses_in(*signature, *contents);
}

void Place::add_fields(const Layout& structure, std::uint32_t at, std::vector<Place>& to,
                       std::vector<Place>& alternatives) const {
  for (const Layout::Field& field : structure.fields) {
    const bool is_alternative =
        structure.kind == Layout::Kind::union_ && &field != structure.fields.data();
    std::vector<Place>& list = is_alternative ? alternatives : to;
    if (field.name.empty()) {
      add_fields(signature->layouts.at(field.layout), at + field.offset, list, alternatives);
    } else {
      list.push_back(Place(*this, field.name, field.layout, at + field.offset));
    }
  }
}

std::span<const Place> Place::parts() const {
  if (known_parts) return *known_parts;
  std::vector<Place>& found = known_parts.emplace();
  if (kind == Kind::array) {
    found.push_back(Place(*this, {}, layout->element, 0));
  } else if (layout != nullptr) {
    std::vector<Place> alternatives;
    add_fields(*layout, 0, found, alternatives);
    std::ranges::move(alternatives, std::back_inserter(found));
  }
  return found;
}

bool Place::is_written_at(std::uint32_t at) const {
  if (kind == Kind::anything || kind == Kind::texture) return false;
  // Nothing tells whether a kernel loads or stores through a map.
  if (kind == Kind::tensor_map && has_recipe) return true;
  if (read_only) return false;
  if (parameter == nullptr) return true;
  if (parameter->kind == Parameter::Kind::buffer) return (parameter->uses & Parameter::writes) != 0;
  const auto listed = std::ranges::find(parameter->field_uses, at, &Parameter::FieldUse::offset);
  return listed == parameter->field_uses.end() || (listed->uses & Parameter::writes) != 0;
}

Scalar scalar_at(const Signature& signature, std::string_view path) {
  const auto take_name = [&] {
    const std::string_view name = path.substr(0, path.find_first_of(".["));
    path.remove_prefix(name.size());
    return name;
  };
  const auto top = std::ranges::find(signature.parameters, take_name(), &Parameter::name);
  if (top == signature.parameters.end()) return Scalar::other;
  if (path.empty() || signature.layouts.empty()) return top->type.scalar;
  const Layout* layout = &signature.layouts.at(top->layout);
  while (layout != nullptr && !path.empty()) {
    if (path.front() == '[') {
      path.remove_prefix(std::min(path.find(']'), path.size() - 1) + 1);
      layout = &signature.layouts.at(layout->element);
    } else {
      path.remove_prefix(1);
      layout = field_named(signature, *layout, take_name());
    }
  }
  while (layout != nullptr &&
         (layout->kind == Layout::Kind::pointer || layout->kind == Layout::Kind::array))
    layout = &signature.layouts.at(layout->element);
  return layout == nullptr ? Scalar::other : layout->type.scalar;
}

std::vector<Place> places_of(const Signature& signature, const KernelOptions& options) {
  std::vector<Place> places;
  places.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters) {
    const auto makes_descriptor = [&](const ArgumentOptions& entry) {
      return (entry.tensor_map || entry.texture) &&
             (entry.position
                  ? *entry.position == places.size()
                  : entry.name.substr(0, entry.name.find_first_of(".[")) == parameter.name);
    };
    places.emplace_back(signature, parameter, std::ranges::any_of(options.args, makes_descriptor));
  }
  return places;
}

}  // namespace ktune::python
