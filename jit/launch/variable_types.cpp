#include "jit/launch/variable_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ktune::detail {
namespace {

/// The layouts in a type, to any depth but not through its pointers.
struct TypeParts {
  std::set<std::uint32_t> all;
  std::set<std::uint32_t> pointers;
  std::set<std::uint32_t> nodes;  ///< Structures, and the elements of arrays.

  TypeParts(const Signature& signature, const DeviceVariable& variable) {
    if (variable.layout < signature.layouts.size()) add(signature.layouts, variable.layout);
  }

  void add(const std::vector<Layout>& layouts, std::uint32_t index) {
    if (!all.insert(index).second) return;
    const Layout& layout = layouts[index];
    if (layout.kind == Layout::Kind::pointer) pointers.insert(index);
    if (layout.kind == Layout::Kind::array) {
      nodes.insert(layout.element);
      add(layouts, layout.element);
    }
    if (!layout.fields.empty()) nodes.insert(index);
    for (const Layout::Field& field : layout.fields) add(layouts, field.layout);
  }
};

bool is_function_type(const Layout& layout) {
  return layout.kind == Layout::Kind::opaque && layout.name.find('(') != std::string::npos &&
         !layout.name.starts_with('(');
}

}  // namespace

Replica make_replica(const Module& module, const Signature& signature,
                     const DeviceVariable& declared) {
  const Layout* layout = &signature.layouts[declared.layout];
  Replica replica{.module = &module, .type = layout->name};
  if (const auto found = module.find_variable(declared.name))
    std::tie(replica.memory, replica.size) = *found;
  if (layout->kind == Layout::Kind::array) layout = &signature.layouts[layout->element];
  // A structure keeps its name when a macro changes its members.
  replica.row = fmt::format("{} {}", layout->name, layout->type.size);
  while (layout->kind == Layout::Kind::array) layout = &signature.layouts[layout->element];
  replica.element = layout->name;
  return replica;
}

void note_pointers(const Signature& signature, const DeviceVariable& declared,
                   SharedVariable& variable) {
  const TypeParts parts(signature, declared);
  for (const std::uint32_t index : parts.pointers) {
    const std::uint32_t pointee = signature.layouts[index].element;
    if (is_function_type(signature.layouts[pointee])) variable.holds_functions = true;
    if (signature.variables.size() > 1 || parts.nodes.contains(pointee))
      variable.may_hold_addresses = true;
  }
}

bool may_write_through(const Signature& signature, const DeviceVariable& holder,
                       const DeviceVariable& target) {
  const TypeParts own(signature, holder);
  if (own.pointers.empty()) return false;
  const TypeParts other(signature, target);
  return std::ranges::any_of(own.pointers, [&](std::uint32_t index) {
    const Layout& pointer = signature.layouts[index];
    const Layout& pointee = signature.layouts[pointer.element];
    // A pointer to void or to bytes suits anything, but is seldom aimed at another pointer.
    const bool suits_any =
        pointee.type.size <= 1 && !is_function_type(pointee) && other.pointers.empty();
    return !pointer.read_only && (suits_any || other.all.contains(pointer.element));
  });
}

}  // namespace ktune::detail
