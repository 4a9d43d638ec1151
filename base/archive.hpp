#pragma once

// The byte form of structures, for workers' messages and for what the cache stores.
//
// Numbers are little-endian, and strings and lists start with their length. So does a structure,
// which lets it grow: a reader leaves the fields that are missing at its end as they are, and skips
// those it does not know. Fields of a stored structure are therefore only ever appended.
// Equal values give equal bytes, and a cache hit decodes with no intermediate tree.

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <ktune/error.hpp>
#include <ktune/value.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

/// Lists the fields of `Type`, as members of `v`. Use it in namespace ktune::detail.
#define KTUNE_FIELDS(Type, ...)                            \
  template <class Archive, class Self>                     \
    requires std::same_as<std::remove_const_t<Self>, Type> \
  void fields(Archive& archive, Self& v) {                 \
    archive(__VA_ARGS__);                                  \
  }

namespace ktune::detail {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T>;

class Writer {
 public:
  template <class... Ts>
  void operator()(const Ts&... values) {
    (put(values), ...);
  }
  std::string take() { return std::move(bytes_); }

 private:
  static std::uint32_t as_length(std::size_t length) {
    if (length > UINT32_MAX) throw Error("a value of 4 GiB or more cannot be stored");
    return static_cast<std::uint32_t>(length);
  }
  void put_length(std::size_t length) { put(as_length(length)); }

  template <Plain T>
  void put(const T& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put_length(text.size());
    bytes_ += text;
  }
  void put(const Value& value) {
    put(static_cast<std::uint8_t>(value.variant().index()));
    std::visit([this](const auto& held) { this->put(held); }, value.variant());
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T, std::size_t N>
  void put(const std::array<T, N>& items) {
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put_length(items.size());
    for (const T& item : items) put(item);
  }
  template <class T, class Less>
  void put(const std::map<std::string, T, Less>& items) {
    put_length(items.size());
    for (const auto& [name, item] : items) (*this)(name, item);
  }
  template <class T>
    requires(!Plain<T>)
  void put(const T& value) {
    const std::size_t start = bytes_.size();
    put_length(0);
    fields(*this, value);
    const std::uint32_t length = as_length(bytes_.size() - start - sizeof(std::uint32_t));
    std::memcpy(&bytes_[start], &length, sizeof length);
  }

  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}
  Reader(const Reader&) = delete;

  template <class... Ts>
  void operator()(Ts&... values) {
    ((rest_.empty() ? void() : get(values)), ...);
  }

  [[noreturn]] static void fail() { throw Error("stored data is malformed"); }

 private:
  Reader(std::string_view bytes, std::size_t* room) : rest_(bytes), room_(room) {}

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) fail();
    const std::string_view part = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return part;
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }
  /// Four bytes can stand for a whole structure, so the input's size does not bound the result's.
  std::size_t next_count(std::size_t item_bytes) {
    const std::size_t count = next<std::uint32_t>();
    if (count > rest_.size()) fail();
    if (count * item_bytes > *room_) throw Error("stored lists would take more than 256 MiB");
    *room_ -= count * item_bytes;
    return count;
  }

  template <Plain T>
  void get(T& value) {
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  void get(bool& value) { value = next<std::uint8_t>() != 0; }
  void get(std::string& text) { text = take(next<std::uint32_t>()); }
  void get(Value& value) {
    switch (next<std::uint8_t>()) {
      case 0:
        value = next<std::int64_t>();
        break;
      case 1:
        value = next<bool>();
        break;
      case 2:
        value = next<double>();
        break;
      case 3:
        value = next<std::string>();
        break;
      default:
        fail();
    }
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) get(value.emplace());
  }
  template <class T, std::size_t N>
  void get(std::array<T, N>& items) {
    for (T& item : items) get(item);
  }
  template <class T>
  void get(std::vector<T>& items) {
    std::size_t left = next_count(sizeof(T));
    for (items.reserve(left); left > 0; --left) get(items.emplace_back());
  }
  template <class T, class Less>
  void get(std::map<std::string, T, Less>& items) {
    for (std::size_t left = next_count(sizeof *items.begin()); left > 0; --left)
      get(items[next<std::string>()]);
  }
  template <class T>
    requires(!Plain<T>)
  void get(T& value) {
    Reader inner(take(next<std::uint32_t>()), room_);
    fields(inner, value);
  }

  std::string_view rest_;
  std::size_t own_room_ = std::size_t{256} << 20;
  std::size_t* room_ = &own_room_;  ///< Left for the items of lists. It is the outermost reader's.
};

template <class... Ts>
std::string encode(const Ts&... values) {
  Writer writer;
  writer(values...);
  return writer.take();
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  Reader reader(bytes);
  reader(value);
  return value;
}

}  // namespace ktune::detail
