#include "core/work/arguments/paths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

class PathWalk {
 public:
  PathWalk(const Signature& signature, const FlatParameter& parameter, std::size_t index)
      : signature_(signature), part_{parameter}, holder_(static_cast<std::int32_t>(index)) {}

  const ArgumentPart& part() const { return part_; }

  void enter_elements() {
    const std::uint32_t element = element_layout(signature_, part_);
    if (part_.kind != Parameter::Kind::buffer || element >= signature_.layouts.size())
      lacks("elements to describe");
    part_.buffer = part_.name;
    holder_ = -1;
    move_to(element, element_name(signature_, part_), 0);
  }

  void enter_item(std::size_t item) {
    const Layout& layout = own_layout();
    if (part_.kind != Parameter::Kind::value || part_.is_one_number() || item >= layout.count)
      lacks(fmt::format("item {}", item));
    std::string name = fmt::format("{}[{}]", part_.name, item);
    const bool is_array = layout.kind == Layout::Kind::array;
    const Type type = is_array ? signature_.layouts[layout.element].type
                               : Type{layout.type.scalar, size_of(layout.type.scalar)};
    move_to(is_array ? layout.element : part_.layout, std::move(name),
            part_.place.offset + static_cast<std::uint32_t>(item) * type.size);
    if (is_array) return;
    part_.type = type;
    part_.spelling = describe(type);
    part_.place.size = type.size;
  }

  void enter_field(const std::string& name) {
    const std::uint32_t element = element_layout(signature_, part_);
    if (element < signature_.layouts.size() && !signature_.layouts[element].fields.empty())
      enter_elements();
    const Layout& layout = own_layout();
    if (layout.kind == Layout::Kind::number && !part_.is_one_number() &&
        lane_named(name) < layout.count)
      return enter_item(lane_named(name));
    std::vector<std::string> known;
    for (const NamedField& field : named_fields(signature_, layout)) {
      known.push_back(field.name);
      if (field.name != name) continue;
      if (field.bits != 0)
        throw InputError(
            fmt::format("{}.{} is a bit-field, which cannot be given alone", part_.name, name));
      return move_to(field.layout, part_.name + '.' + name, part_.place.offset + field.offset);
    }
    lacks(fmt::format("field \"{}\"{}", name,
                      known.empty() && part_.kind == Parameter::Kind::buffer
                          ? ". Nor has a buffer such a key: give it a `count`"
                          : suggest(name, known)));
  }

 private:
  const Layout& own_layout() const {
    static const Layout unknown;
    return part_.layout < signature_.layouts.size() ? signature_.layouts[part_.layout] : unknown;
  }

  void move_to(std::uint32_t layout, std::string name, std::uint32_t offset) {
    static_cast<FlatParameter&>(part_) = part_of(signature_, layout, std::move(name), offset);
    part_.place.holder = holder_;
  }

  [[noreturn]] void lacks(const std::string& what) const {
    throw InputError(
        fmt::format("{} has type {}, which has no {}", part_.name, part_.spelling, what));
  }

  const Signature& signature_;
  ArgumentPart part_;
  std::int32_t holder_;
};

}  // namespace

ArgumentPart follow_path(const Signature& signature, const FlatParameter& parameter,
                         std::size_t index, std::string_view rest) {
  PathWalk walk(signature, parameter, index);
  while (!rest.empty()) {
    const std::string_view step = rest.substr(0, rest.find_first_of(".[", 1));
    rest.remove_prefix(step.size());
    std::size_t item = 0;
    if (step == "[]") {
      walk.enter_elements();
    } else if (step.starts_with('.')) {
      walk.enter_field(std::string(step.substr(1)));
    } else if (step.ends_with(']') &&
               std::from_chars(&step[1], &step.back(), item).ptr == &step.back()) {
      walk.enter_item(item);
    } else {
      throw InputError(fmt::format("\"{}\" is no part of {}", step, walk.part().name));
    }
  }
  return walk.part();
}

}  // namespace ktune::detail
