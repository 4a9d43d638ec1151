#include "jit/arguments/argument_trees.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"
#include "core/runtime/device/packing.hpp"
#include "core/work/source/language.hpp"
#include "jit/arguments/arguments.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {
namespace {

using Kind = Parameter::Kind;

Argument value_at(const void* bytes, Type type) {
  Argument value;
  value.type = type;
  value.data = bytes;
  return value;
}

/// Where in a structure a part lies. Its name is put together only for a message.
struct PartPath {
  const PartPath* outer = nullptr;
  std::string_view field;
  std::size_t item = 0;

  std::string name() const {
    if (outer == nullptr) return std::string(field);
    return field.empty() ? fmt::format("{}[{}]", outer->name(), item)
                         : fmt::format("{}.{}", outer->name(), field);
  }
};

}  // namespace

/// Writes the parts of one parameter into its bytes, and its buffers into the flat list.
class ArgumentTrees::Assembly {
 public:
  Assembly(const ArgumentTrees& trees, std::size_t parameter, Argument* flat, std::byte* bytes)
      : trees_(trees),
        layouts_(trees.signature_.layouts),
        parameter_(parameter),
        flat_(flat),
        bytes_(bytes) {}

  void put(const PartPath& path, std::uint32_t index, std::uint32_t offset, const Argument& given) {
    const Layout& layout = layouts_[index];
    const bool has_parts = layout.kind == Layout::Kind::array ||
                           (layout.format.empty() && (!layout.fields.empty() || layout.count > 1));
    if (given.kind != Kind::fields || !has_parts) return put_whole(path, layout, offset, given);
    if (layout.fields.empty()) return put_items(path, layout, offset, fields_in(given));
    const std::span<const Field> fields = fields_in(given);
    std::size_t taken = 0;
    put_members(path, layout, offset, fields, taken);
    if (taken != fields.size()) explain_surplus(path, layout, fields);
  }

  void put_value(const PartPath& path, std::string_view spelling, Type type, std::uint32_t offset,
                 const Argument& given) {
    std::uint64_t converted = 0;
    std::string fault;
    const void* value = adapt_argument(!trees_.definition_.options.precisions.empty(), Kind::value,
                                       type, given, trees_.device_, converted, fault);
    if (value == nullptr) fail(path, spelling, "was given " + fault);
    std::memcpy(bytes_ + offset, value, type.size);
  }

  void put_buffer(const PartPath& path, std::size_t index, const Argument& given) {
    const FlatParameter& field = trees_.parameters_[index];
    const bool is_pointer = layouts_[field.layout].kind == Layout::Kind::pointer;
    if (!is_pointer && !field.has_recipe)
      fail(path, field.spelling, "has no `tensor_map` or `texture` in `args` to be made from");
    std::uint64_t unused = 0;
    std::string fault;
    if (adapt_argument(false, Kind::buffer, field.type, given, trees_.device_, unused, fault) ==
        nullptr)
      fail(path, field.spelling, "was given " + fault);
    const std::uint32_t alignment =
        field.has_recipe ? 0 : layouts_[layouts_[field.layout].element].alignment;
    if (alignment > 1 && given.bytes != 0 &&
        reinterpret_cast<std::uintptr_t>(given.data) % alignment != 0) {
      fail(path, field.spelling,
           fmt::format(
               "was given the address {}, and its elements must lie at multiples of {} bytes",
               given.data, alignment));
    }
    flat_[index] = given;
    if (is_pointer) ArgumentPacker::write_field(bytes_, field.place, given);
  }

 private:
  [[noreturn]] void fail(const PartPath& path, std::string_view spelling,
                         const std::string& what) const {
    throw InputError(fmt::format("{}: argument {}, \"{}\", has type {}, but {}",
                                 trees_.definition_.label(), parameter_ + 1, path.name(), spelling,
                                 what));
  }

  void put_whole(const PartPath& path, const Layout& layout, std::uint32_t offset,
                 const Argument& given) {
    const bool is_descriptor = layout.format == "tensor_map" || layout.format == "texture";
    if (layout.kind == Layout::Kind::pointer || (is_descriptor && given.kind == Kind::buffer)) {
      for (const std::size_t index : trees_.fields_[parameter_]) {
        const FlatParameter& field = trees_.parameters_[index];
        if (field.place.offset == offset && field.kind == Kind::buffer)
          return put_buffer(path, index, given);
      }
      fail(path, layout.name, "can be given only as part of its union's bytes");
    }
    put_value(path, layout.name, layout.type, offset, given);
    trees_.spread(parameter_, offset, offset + layout.type.size, flat_);
  }

  void put_items(const PartPath& path, const Layout& layout, std::uint32_t offset,
                 std::span<const Field> items) {
    if (items.size() != layout.count)
      fail(path, layout.name, fmt::format("was given {} items", items.size()));
    const Type lane{layout.type.scalar, size_of(layout.type.scalar)};
    for (std::uint32_t i = 0; i < layout.count; ++i) {
      const bool is_array = layout.kind == Layout::Kind::array;
      const auto item = std::ranges::find_if(
          items, [&](const Field& each) { return lane_named(each.name) == i; });
      if (!items[i].name.empty() && (is_array || item == items.end()))
        fail(path, layout.name,
             fmt::format("was given the field \"{}\", and takes a list", items[i].name));
      const Argument& given = (items[i].name.empty() ? items[i] : *item).value;
      if (is_array) {
        put({&path, {}, i}, layout.element, offset + i * layouts_[layout.element].type.size, given);
      } else {
        put_value({&path, {}, i}, layout.name, lane, offset + i * lane.size, given);
      }
    }
  }

  /// Gives whether any was put. Of a union, one member is needed and the rest are `optional`.
  bool put_members(const PartPath& path, const Layout& layout, std::uint32_t offset,
                   std::span<const Field> fields, std::size_t& taken, bool is_optional = false) {
    const bool is_union = layout.kind == Layout::Kind::union_;
    const std::size_t before = taken;
    for (const Layout::Field& member : layout.fields) {
      if (is_union && taken != before) break;
      if (member.name.empty()) {
        if (member.bits == 0)
          put_members(path, layouts_[member.layout], offset + member.offset, fields, taken,
                      is_optional || is_union);
        continue;
      }
      const bool is_next = taken < fields.size() &&
                           (fields[taken].name.empty() || fields[taken].name == member.name);
      const auto given = is_next ? fields.begin() + static_cast<std::ptrdiff_t>(taken)
                                 : std::ranges::find(fields, member.name, &Field::name);
      if (given == fields.end()) {
        if (!is_union && !is_optional) explain_missing(path, layout, member.name, fields);
        continue;
      }
      const PartPath inner{&path, member.name};
      if (member.bits != 0)
        fail(inner, layouts_[member.layout].name,
             "is a bit-field. Give its whole structure as bytes");
      put(inner, member.layout, offset + member.offset, given->value);
      ++taken;
    }
    if (is_union && !is_optional && taken == before)
      explain_missing(path, layout, layout.fields.front().name, fields);
    return taken != before;
  }

  [[noreturn]] void explain_missing(const PartPath& path, const Layout& layout,
                                    const std::string& name, std::span<const Field> fields) const {
    std::vector<std::string> others;
    const std::vector<NamedField> known = named_fields(trees_.signature_, layout);
    for (const Field& field : fields) {
      if (std::ranges::find(known, field.name, &NamedField::name) == known.end())
        others.emplace_back(field.name);
    }
    const std::string near = replace_all(suggest_nearest(name, others), "did you mean", "is it");
    fail(path, layout.name, fmt::format("was not given its field \"{}\"{}", name, near));
  }

  [[noreturn]] void explain_surplus(const PartPath& path, const Layout& layout,
                                    std::span<const Field> fields) const {
    std::vector<std::string> known;
    for (const NamedField& field : named_fields(trees_.signature_, layout))
      known.push_back(field.name);
    for (const Field& field : fields) {
      if (!field.name.empty() && !contains(known, field.name))
        fail(path, layout.name,
             fmt::format("was given a field \"{}\"{}", field.name, suggest(field.name, known)));
    }
    fail(path, layout.name, fmt::format("was given {} fields, which are too many", fields.size()));
  }

  const ArgumentTrees& trees_;
  const std::vector<Layout>& layouts_;
  std::size_t parameter_;
  Argument* flat_;
  std::byte* bytes_;
};

ArgumentTrees::ArgumentTrees(const Definition& definition, const Signature& signature,
                             const Device* device)
    : definition_(definition),
      signature_(signature),
      device_(device),
      parameters_(match_arguments(definition, signature)),
      fields_(signature.parameters.size()) {
  constexpr std::size_t alignment = alignof(std::max_align_t);
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const FlatParameter& parameter = parameters_[i];
    is_flat_ = is_flat_ && parameter.place.holder < 0 && !parameter.has_recipe;
    if (parameter.has_recipe) {
      const std::optional<Recipe>& recipe = definition.rules.args[parameter.listed].recipe;
      descriptors_.emplace_back(i, recipe && depends_on_configuration(definition, recipe->names()));
    }
    if (parameter.place.holder >= 0) {
      fields_[parameter.place.holder].push_back(i);
    } else {
      places_in_room_.push_back(room_bytes_);
      room_bytes_ += (parameter.place.size + alignment - 1) / alignment * alignment;
    }
  }
}

void ArgumentTrees::spread(std::size_t parameter, std::uint32_t begin, std::uint32_t end,
                           Argument* flat) const {
  const auto* bytes = static_cast<const std::byte*>(flat[parameter].data);
  for (const std::size_t index : fields_[parameter]) {
    const FlatParameter& field = parameters_[index];
    if (field.place.offset < begin || field.place.offset >= end) continue;
    Argument& item = flat[index];
    if (field.kind == Kind::value) {
      item = value_at(bytes + field.place.offset, field.type);
    } else if (field.describes == FlatParameter::Describes::tensor_map ||
               field.describes == FlatParameter::Describes::texture) {
      item = value_at(bytes + field.place.offset, {Scalar::other, field.place.size});
    } else {
      item = nullptr;
      std::memcpy(static_cast<void*>(&item.data), bytes + field.place.offset, sizeof item.data);
      if (item.data != nullptr) item.bytes = Argument::unknown_length;
    }
  }
}

std::byte* ArgumentTrees::clear(std::size_t parameter, Argument* flat, std::byte* room) const {
  const std::uint32_t size = parameters_[parameter].place.size;
  std::byte* bytes = room + places_in_room_[parameter];
  std::fill_n(bytes, size, std::byte{});
  flat[parameter] = value_at(bytes, signature_.parameters[parameter].type);
  spread(parameter, 0, size, flat);
  return bytes;
}

void ArgumentTrees::connect_descriptors(Argument* flat) const {
  for (const auto& [index, follows_configuration] : descriptors_) {
    const FlatParameter& parameter = parameters_[index];
    Argument& given = flat[index];
    const bool is_made = given.kind == Kind::value;
    if (parameter.same_as >= 0 && (is_made || given.data == flat[parameter.same_as].data)) {
      given = nullptr;
    } else if (is_made && follows_configuration) {
      throw InputError(
          fmt::format("{}: \"{}\" follows the configuration, so ktune makes it. Pass the buffer "
                      "that it describes",
                      definition_.label(), parameter.name));
    }
  }
}

void ArgumentTrees::flatten(Arguments given, Argument* flat, std::byte* room) const {
  for (std::size_t i = 0; i < given.size(); ++i) {
    const FlatParameter& parameter = parameters_[i];
    const Argument& argument = *std::construct_at(&flat[i], given[i]);
    if (!parameter.has_fields) continue;
    if (argument.kind == Kind::fields) {
      Assembly(*this, i, flat, clear(i, flat, room))
          .put({nullptr, parameter.name}, parameter.layout, 0, given[i]);
    } else if (argument.kind == Kind::value && argument.type.size == parameter.place.size) {
      spread(i, 0, parameter.place.size, flat);
    } else {
      // The launch will refuse it, unless the compiler has laid it out otherwise than is known
      // here.
      for (const std::size_t index : fields_[i]) flat[index] = {};
    }
  }
  connect_descriptors(flat);
}

FlatArguments ArgumentTrees::blank() const {
  FlatArguments arguments;
  arguments.list.assign(parameters_.size(), nullptr);
  arguments.room.resize(room_bytes_);
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (signature_.parameters[i].kind == Kind::value)
      clear(i, arguments.list.data(), arguments.room.data());
    if (parameters_[i].kind == Kind::local) arguments.list[i] = Local();
  }
  return arguments;
}

void ArgumentTrees::set(FlatArguments& arguments, std::size_t index, const Argument& given) const {
  const FlatParameter& parameter = parameters_[index];
  const std::size_t root = parameter.place.parameter_of(index);
  Argument* flat = arguments.list.data();
  Assembly assembly(*this, root, flat, arguments.room.data() + places_in_room_[root]);
  const PartPath path{nullptr, parameter.name};
  if (parameter.has_fields && given.kind == Kind::fields)
    return assembly.put(path, parameter.layout, 0, given);
  if (root != index && parameter.kind == Kind::buffer && given.kind != Kind::value)
    return assembly.put_buffer(path, index, given);
  if (root != index) {
    const Type type =
        parameter.kind == Kind::value ? parameter.type : Type{Scalar::other, parameter.place.size};
    return assembly.put_value(path, parameter.spelling, type, parameter.place.offset, given);
  }
  const bool is_described = parameter.has_recipe && given.kind == Kind::buffer;
  const Parameter& wanted = is_described ? parameter : signature_.parameters[index];
  if (wanted.kind == Kind::value && wanted.type.size == 0) {
    throw InputError(fmt::format("{}: the size of \"{}\", which has type {}, is not known",
                                 definition_.label(), wanted.name, wanted.spelling));
  }
  std::uint64_t converted = 0;
  const void* value =
      adapt_parameter(definition_, wanted, index, wanted.type, given, device_, converted);
  if (wanted.kind != Kind::value) {
    flat[index] = given;
    return;
  }
  std::memcpy(clear(index, flat, arguments.room.data()), value, wanted.type.size);
  if (value != &converted) flat[index].members = given.members;
  spread(index, 0, wanted.type.size, flat);
}

FlatArguments ArgumentTrees::copy(Arguments given) const {
  if (given.size() != fields_.size()) throw_wrong_count(definition_, signature_, given.size());
  FlatArguments arguments = blank();
  for (std::size_t i = 0; i < given.size(); ++i) set(arguments, i, given[i]);
  complete(arguments);
  return arguments;
}

}  // namespace ktune::detail
