#include "python/native/field.hpp"

#include <algorithm>
#include <cmath>
#include <ktune/detail/single.hpp>
#include <ktune/detail/units.hpp>

#include "python/native/results.hpp"

namespace ktune::python {
namespace {

std::string bytes_of(const nb::object& encoded) {
  const auto bytes = nb::borrow<nb::bytes>(encoded);
  return {bytes.c_str(), bytes.size()};
}

/// A NumPy scalar as Python's own.
nb::object plain(const Field& field) {
  const nb::object dimensions = nb::getattr(field.value, "ndim", nb::none());
  return dimensions.equal(nb::int_(0)) ? field.value.attr("item")() : field.value;
}

}  // namespace

void Field::fail(std::string_view expected) const {
  const nb::object shown = nb::module_::import_("reprlib").attr("repr")(value);
  throw InputError("`" + name + "` must be " + std::string(expected) + ", not " +
                   nb::str(shown).c_str());
}

bool Field::is_mapping() const { return nb::hasattr(value, "items"); }

bool Field::is_path() const {
  return nb::isinstance<nb::str>(value) || nb::hasattr(value, "__fspath__");
}

std::vector<Field> Field::items() const {
  if (is_path() || is_mapping() || !nb::isinstance<nb::iterable>(value)) return {*this};
  std::vector<Field> found;
  for (const nb::handle item : value)
    found.push_back({nb::borrow(item), name + '[' + std::to_string(found.size()) + ']'});
  return found;
}

std::vector<std::pair<std::string, Field>> Field::entries() const {
  if (!is_mapping()) fail("a dict");
  std::vector<std::pair<std::string, Field>> found;
  const nb::object pairs = value.attr("items")();
  for (const nb::handle pair : pairs) {
    if (!nb::isinstance<nb::str>(pair[0])) fail("a dict whose keys are strings");
    const auto key = read_as<std::string>({pair[0], name});
    found.emplace_back(key, Field{pair[1], name.empty() ? key : name + '.' + key});
  }
  return found;
}

std::size_t Field::among(std::initializer_list<std::string_view> names) const {
  std::string listed;
  for (const std::string_view& each : names) {
    if (value.equal(to_python(each))) return &each - names.begin();
    listed += (listed.empty() ? "one of \"" : ", \"") + std::string(each) + '"';
  }
  fail(listed);
}

void read(const Field& field, bool& to) {
  if (!nb::try_cast(plain(field), to, false)) field.fail("True or False");
}

void read(const Field& field, std::uint64_t& to) {
  if (!nb::try_cast(plain(field), to, false)) field.fail("a whole number, 0 or more");
}

void read(const Field& field, std::uint32_t& to) {
  if (!nb::try_cast(plain(field), to, false)) field.fail("a whole number, 0 or more");
}

void read(const Field& field, double& to) {
  if (!nb::try_cast(plain(field), to) || !(to >= 0)) field.fail("a number, 0 or more");
}

void read(const Field& field, std::string& to) {
  if (!nb::isinstance<nb::str>(field.value)) field.fail("a string");
  to = bytes_of(field.value.attr("encode")("utf-8", "surrogateescape"));
}

void read(const Field& field, std::filesystem::path& to) {
  if (!field.is_path()) field.fail("a path");
  const nb::object os = nb::module_::import_("os");
  to = bytes_of(os.attr("fsencode")(os.attr("path").attr("expanduser")(field.value)));
}

void read(const Field& field, Seconds& to) {
  to = nb::isinstance<nb::str>(field.value)
           ? ktune::detail::parse_duration(read_as<std::string>(field))
           : Seconds(read_as<double>(field));
}

void read(const Field& field, Value& to) {
  const nb::object value = plain(field);
  if (nb::isinstance<nb::bool_>(value)) {
    to = nb::cast<bool>(value);
  } else if (nb::isinstance<nb::float_>(value)) {
    to = nb::cast<double>(value);
  } else if (nb::isinstance<nb::str>(value)) {
    to = read_as<std::string>(field);
  } else if (std::int64_t whole = 0;
             nb::isinstance<nb::int_>(value) && nb::try_cast(value, whole)) {
    to = whole;
  } else {
    field.fail("a number of up to 64 bits, a string, True or False");
  }
}

Value read_macro(const Field& field) {
  auto value = read_as<Value>(field);
  const auto* number = std::get_if<double>(&value.variant());
  if (number == nullptr || !std::isfinite(*number)) return value;
  const std::string dtype = nb::str(nb::getattr(field.value, "dtype", nb::none())).c_str();
  const bool is_single = dtype.ends_with("float32") || dtype.ends_with("float16");
  return is_single ? ktune::detail::single_value(static_cast<float>(*number)) : value;
}

void read(const Field& field, Values& to) {
  for (const auto& [name, item] : field.entries()) to[name] = read_macro(item);
}

void read(const Field& field, Formula& to) { to = {read_as<Value>(field).text(), field.name}; }

void read(const Field& field, Precision& to) { to = parse_precision(read_as<std::string>(field)); }

std::string nearest_name(std::string_view name, std::span<const std::string_view> known,
                         double likeness) {
  if (std::ranges::find(known, name) != known.end()) return std::string(name);
  nb::list names;
  for (const std::string_view each : known) names.append(to_python(each));
  const nb::object close = nb::module_::import_("difflib").attr("get_close_matches")(
      to_python(name), names, 1, likeness);
  return nb::len(close) == 0 ? "" : read_as<std::string>({close[0]});
}

const Field* Keys::find(const char* key) {
  known_.emplace_back(key);
  for (const auto& [name, field] : entries_) {
    if (name == key && !field.value.is_none()) return &field;
  }
  return nullptr;
}

void Keys::finish() const {
  for (const auto& [key, field] : entries_) {
    if (std::ranges::find(known_, key) != known_.end()) continue;
    const std::string near = nearest_name(key, known_, 0.6);
    const std::string hint = near.empty() ? "" : " (did you mean `" + near + "`?)";
    throw InputError("there is no option `" + field.name + "`" + hint);
  }
}

}  // namespace ktune::python
