#pragma once

// Reading nested Python values into C++ ones, with the path to each for errors.

#include <filesystem>
#include <initializer_list>
#include <ktune/tuning.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/native/runtime.hpp"

namespace ktune::python {

struct Field {
  nb::object value;
  std::string name;  ///< "args.x.count"

  [[noreturn]] void fail(std::string_view expected) const;
  bool is_mapping() const;
  bool is_path() const;
  /// Those of any iterable. Anything else, and a string or mapping, is a list of one.
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> entries() const;
  /// Which of these strings it is.
  std::size_t among(std::initializer_list<std::string_view> names) const;
};

void read(const Field& field, bool& to);
void read(const Field& field, std::uint64_t& to);
void read(const Field& field, std::uint32_t& to);
void read(const Field& field, double& to);
void read(const Field& field, std::string& to);
void read(const Field& field, std::filesystem::path& to);
void read(const Field& field, Seconds& to);
void read(const Field& field, Value& to);
void read(const Field& field, Values& to);
void read(const Field& field, Formula& to);
void read(const Field& field, Precision& to);

/// Unlike read(), it keeps a NumPy float32 or float16 a float.
Value read_macro(const Field& field);

template <class T>
void read(const Field& field, std::vector<T>& to) {
  for (const Field& item : field.items()) read(item, to.emplace_back());
}

template <class T>
void read(const Field& field, std::optional<T>& to) {
  read(field, to.emplace());
}

template <class T>
T read_as(const Field& field) {
  T value{};
  read(field, value);
  return value;
}

/// Empty if none is at least so like it, on a scale from 0 to 1.
std::string nearest_name(std::string_view name, std::span<const std::string_view> known,
                         double likeness);

/// A mapping whose keys are all to be known. None counts as not given.
class Keys {
 public:
  explicit Keys(const Field& table) : entries_(table.entries()) {}
  explicit Keys(const nb::dict& keywords) : Keys(Field{keywords, {}}) {}

  const Field* find(const char* key);
  template <class T>
  Keys& operator()(const char* key, T& to) {
    if (const Field* field = find(key)) read(*field, to);
    return *this;
  }
  /// For an enumeration, whose values have these names in order.
  template <class T>
  void choose(const char* key, T& to, std::initializer_list<std::string_view> names) {
    if (const Field* field = find(key)) to = static_cast<T>(field->among(names));
  }
  /// Throws if there is a key that nothing asked for.
  void finish() const;

 private:
  std::vector<std::pair<std::string, Field>> entries_;
  std::vector<std::string_view> known_;
};

}  // namespace ktune::python
