#pragma once

// Reading JSON files that come from outside.

#include <initializer_list>
#include <ktune/value.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_reader.hpp"

namespace ktune::detail {

/// An object's member, in any letter case. Null if there is none, or if `object` is no object.
const nlohmann::json& member_of(const nlohmann::json& object, std::string_view key);

/// A part of a JSON file that knows where it is, so that each error can say so.
class Item {
 public:
  /// The place of a whole file or record ends with a colon.
  Item(const nlohmann::json& json, std::string place) : json_(&json), place_(std::move(place)) {}

  /// "problem.json: KernelSpecification.Arguments[2].Size"
  const std::string& place() const { return place_; }
  [[noreturn]] void fail(std::string_view cause) const;

  /// Other programs add keys of their own, so one that is neither `read` nor `ignored` gets only a
  /// warning, unless it looks like a slip for one of `read` that is absent.
  void check_keys(std::initializer_list<std::string_view> read,
                  std::initializer_list<std::string_view> ignored = {}) const;

  /// Keys match in any letter case. A null counts as absent.
  std::optional<Item> find(std::string_view key) const;
  Item at(std::string_view key) const;
  /// The items of the list under a key: none if it is absent, and one if it is not a list.
  std::vector<Item> list(std::string_view key) const;
  /// The text under a key, trimmed and in lower case, or empty.
  std::string word(std::string_view key) const;
  /// The same, where it can only be one of `words`.
  std::string word(std::string_view key, const std::vector<std::string>& words) const;

  bool is_list() const { return json_->is_array(); }
  Value value() const;
  Values values() const;
  double number() const;
  std::uint64_t count() const;
  std::string text() const { return value().text(); }

 private:
  void expect_object() const;
  Item child(const nlohmann::json& json, std::string_view key) const;
  std::string message(std::string_view cause) const;

  const nlohmann::json* json_;
  std::string place_;
};

}  // namespace ktune::detail
