#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.hpp"
#include "core/kernel/definition.hpp"

namespace ktune::detail::t1 {

/// Throws an InputError with the line and column if the file is not JSON.
nlohmann::json read_document(const fs::path& file);

/// A part of a T1 file that knows where it is, so that each error can say so.
class Item {
 public:
  Item(const nlohmann::json& json, std::string place) : json_(&json), place_(std::move(place)) {}

  /// "problem.json: KernelSpecification.Arguments[2].Size"
  const std::string& place() const { return place_; }
  [[noreturn]] void fail(std::string_view cause) const;

  /// Keys match in any letter case. A null counts as absent.
  std::optional<Item> find(std::string_view key) const;
  Item at(std::string_view key) const;
  /// The items of the list under a key: none if it is absent, and one if it is not a list.
  std::vector<Item> list(std::string_view key) const;
  /// The text under a key in lower case, or empty.
  std::string word(std::string_view key) const;

  Value value() const;
  double number() const;
  std::string text() const { return value().text(); }
  Formula formula() const { return {text(), place_}; }

 private:
  const nlohmann::json* json_;
  std::string place_;
};

}  // namespace ktune::detail::t1
