#include "core/work/arguments/flat_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Describes = FlatParameter::Describes;

/// An array with more numbers is data, and its items are not told apart.
constexpr std::uint32_t most_items = 32;

Describes descriptor_in(const Signature& signature, const Layout& layout) {
  if (layout.format == "tensor_map") return Describes::tensor_map;
  if (layout.format == "texture") return Describes::texture;
  const bool is_address = layout.kind == Layout::Kind::pointer &&
                          signature.layouts[layout.element].format == "tensor_map";
  return is_address ? Describes::tensor_map_address : Describes::nothing;
}

const Layout& without_extents(const Signature& signature, const Layout& layout) {
  const Layout* inner = &layout;
  while (inner->kind == Layout::Kind::array) inner = &signature.layouts[inner->element];
  return *inner;
}

void add_fields(const Signature& signature, std::uint32_t index, const std::string& name,
                std::uint32_t offset, std::vector<FlatParameter>& fields) {
  const Layout& layout = signature.layouts[index];
  const auto add_member = [&](const Layout::Field& field) {
    const std::string whole = field.name.empty() ? name : name + '.' + field.name;
    if (field.bits == 0)
      return add_fields(signature, field.layout, whole, offset + field.offset, fields);
    fields.push_back({{.name = whole}, {.offset = offset + field.offset}});
    fields.back().is_bit_field = true;
  };
  const bool is_plain = layout.format.empty();
  const bool has_addresses = holds_addresses(signature, index);
  if (is_plain && layout.kind == Layout::Kind::structure) {
    std::ranges::for_each(layout.fields, add_member);
  } else if (is_plain && layout.kind == Layout::Kind::union_ && has_addresses) {
    const std::size_t first = fields.size();
    add_member(*std::ranges::find_if(layout.fields, [&](const Layout::Field& field) {
      return holds_addresses(signature, field.layout);
    }));
    for (FlatParameter& field : std::span(fields).subspan(first)) field.may_be_number = true;
  } else if (layout.kind == Layout::Kind::array &&
             (has_addresses ||
              layout.type.size / std::max(without_extents(signature, layout).type.size, 1U) <=
                  most_items)) {
    const std::uint32_t size = signature.layouts[layout.element].type.size;
    for (std::uint32_t i = 0; i < layout.count; ++i)
      add_fields(signature, layout.element, fmt::format("{}[{}]", name, i), offset + i * size,
                 fields);
  } else if (is_plain && layout.kind == Layout::Kind::number && layout.count > 1) {
    const Type lane{layout.type.scalar, size_of(layout.type.scalar)};
    for (std::uint32_t i = 0; i < layout.count; ++i) {
      fields.push_back(
          {{.name = fmt::format("{}[{}]", name, i), .spelling = describe(lane), .type = lane},
           {.offset = offset + i * lane.size, .size = lane.size}});
    }
  } else {
    fields.push_back(part_of(signature, index, name, offset));
  }
}

}  // namespace

bool FlatParameter::is_one_number() const {
  return kind == Kind::value && type.scalar != Scalar::other && type.size == size_of(type.scalar);
}

FlatParameter part_of(const Signature& signature, std::uint32_t index, std::string name,
                      std::uint32_t offset) {
  const Layout& layout = signature.layouts[index];
  FlatParameter part{
      {.name = std::move(name), .spelling = layout.name, .type = layout.type, .layout = index},
      {.offset = offset, .size = layout.type.size},
      descriptor_in(signature, layout)};
  if (layout.kind == Layout::Kind::pointer) {
    part.kind = Parameter::Kind::buffer;
    part.type = without_extents(signature, signature.layouts[layout.element]).type;
    part.read_only = layout.read_only;
  } else if (part.describes != Describes::nothing) {
    part.kind = Parameter::Kind::buffer;
    part.type = {};
  } else if (layout.kind == Layout::Kind::array) {
    part.type.scalar = without_extents(signature, layout).type.scalar;
  }
  return part;
}

std::vector<FlatParameter> fields_of(const Signature& signature, std::uint32_t layout,
                                     const std::string& name) {
  std::vector<FlatParameter> fields;
  if (layout < signature.layouts.size()) add_fields(signature, layout, name, 0, fields);
  return fields;
}

bool holds_addresses(const Signature& signature, std::uint32_t index) {
  if (index >= signature.layouts.size()) return false;
  const Layout& layout = without_extents(signature, signature.layouts[index]);
  return layout.kind == Layout::Kind::pointer ||
         descriptor_in(signature, layout) != Describes::nothing ||
         std::ranges::any_of(layout.fields, [&](const Layout::Field& field) {
           return holds_addresses(signature, field.layout);
         });
}

std::uint32_t element_layout(const Signature& signature, const Parameter& buffer) {
  const bool is_pointer = buffer.layout < signature.layouts.size() &&
                          signature.layouts[buffer.layout].kind == Layout::Kind::pointer;
  return is_pointer ? signature.layouts[buffer.layout].element : UINT32_MAX;
}

std::string element_name(const Signature& signature, const Parameter& buffer) {
  const std::uint32_t element = element_layout(signature, buffer);
  const bool has_fields =
      element < signature.layouts.size() && !signature.layouts[element].fields.empty();
  return has_fields ? buffer.name : buffer.name + "[]";
}

std::vector<FlatParameter> flat_parameters(const Signature& signature) {
  std::vector<FlatParameter> flat;
  flat.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters) {
    const bool is_value = parameter.kind == Parameter::Kind::value;
    flat.push_back(
        {parameter, {.size = is_value ? parameter.type.size : std::uint32_t{sizeof(void*)}}});
    if (parameter.layout >= signature.layouts.size()) continue;
    flat.back().describes = descriptor_in(signature, signature.layouts[parameter.layout]);
    if (!is_value || flat.back().describes == Describes::nothing) continue;
    flat.back().kind = Parameter::Kind::buffer;
    flat.back().type = {};
  }
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const Parameter& holder = signature.parameters[i];
    if (flat[i].kind != Parameter::Kind::value || flat[i].is_one_number()) continue;
    const std::string name = holder.name.empty() ? fmt::format("#{}", i + 1) : holder.name;
    for (FlatParameter& field : fields_of(signature, holder.layout, name)) {
      field.place.holder = static_cast<std::int32_t>(i);
      const auto known =
          std::ranges::find(holder.field_uses, field.place.offset, &Parameter::FieldUse::offset);
      if (known != holder.field_uses.end()) {
        field.uses = known->uses;
        field.multiple = known->multiple;
      } else if (field.kind == Parameter::Kind::value) {
        field.uses = holder.uses;
        field.shares_uses = true;
      }
      flat[i].has_fields = true;
      flat.push_back(std::move(field));
    }
  }
  return flat;
}

std::vector<NamedField> named_fields(const Signature& signature, const Layout& structure) {
  std::vector<NamedField> found;
  for (const Layout::Field& field : structure.fields) {
    if (!field.name.empty()) {
      found.push_back({field});
    } else if (field.bits == 0) {
      const auto first = static_cast<std::uint32_t>(found.size());
      for (NamedField inner : named_fields(signature, signature.layouts[field.layout])) {
        inner.offset += field.offset;
        if (inner.union_number != 0) inner.union_number += first;
        found.push_back(std::move(inner));
      }
    }
  }
  if (structure.kind == Layout::Kind::union_) {
    for (NamedField& field : found) field.union_number = 1;
  }
  return found;
}

}  // namespace ktune::detail
