#include "base/document.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ktune/error.hpp>

#include "base/log.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

bool same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lower_case(a) == lower_case(b);
}

}  // namespace

const nlohmann::json& member_of(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json none;
  if (!object.is_object()) return none;
  if (const auto found = object.find(key); found != object.end()) return *found;
  for (const auto& [name, member] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (same_word(name, key)) return member;
  }
  return none;
}

std::string Item::message(std::string_view cause) const {
  return fmt::format("{}{} {}", place_, place_.ends_with(':') ? "" : ":", cause);
}

void Item::fail(std::string_view cause) const { throw InputError(message(cause)); }

void Item::expect_object() const {
  if (!json_->is_object()) fail("expected an object");
}

Item Item::child(const nlohmann::json& json, std::string_view key) const {
  return {json, fmt::format("{}{}{}", place_, place_.ends_with(':') ? " " : ".", key)};
}

void Item::check_keys(std::initializer_list<std::string_view> read,
                      std::initializer_list<std::string_view> ignored) const {
  expect_object();
  for (const auto& member : json_->items()) {
    const std::string& key = member.key();
    const auto is_it = [&](std::string_view known) { return same_word(key, known); };
    if (is_note_key(key) || std::ranges::any_of(ignored, is_it)) continue;
    if (const auto* known = std::ranges::find_if(read, is_it); known != read.end()) {
      if (&member_of(*json_, *known) == &member.value()) continue;
      fail(fmt::format("it has {} twice, once as \"{}\"", *known, key));
    }
    std::vector<std::string> absent;
    for (const std::string_view known : read) {
      if (member_of(*json_, known).is_null()) absent.emplace_back(known);
    }
    const std::string hint = suggest_nearest(key, absent);
    if (!hint.empty()) fail(fmt::format("there is no key \"{}\"{}", key, hint));
    log(Level::warning, message(fmt::format("the unknown key \"{:.100}\" is ignored", key)));
  }
}

std::optional<Item> Item::find(std::string_view key) const {
  expect_object();
  const nlohmann::json& member = member_of(*json_, key);
  if (member.is_null()) return std::nullopt;
  return child(member, key);
}

Item Item::at(std::string_view key) const {
  std::optional<Item> found = find(key);
  if (!found) fail(fmt::format("it has no {}", key));
  return std::move(*found);
}

std::vector<Item> Item::list(std::string_view key) const {
  const std::optional<Item> found = find(key);
  if (!found) return {};
  if (!found->is_list()) return {*found};
  std::vector<Item> items;
  for (const nlohmann::json& each : *found->json_)
    items.emplace_back(each, fmt::format("{}[{}]", found->place_, items.size()));
  return items;
}

std::string Item::word(std::string_view key) const {
  const std::optional<Item> found = find(key);
  return found ? lower_case(trim(found->text())) : "";
}

std::string Item::word(std::string_view key, const std::vector<std::string>& words) const {
  std::string found = word(key);
  const auto is_it = [&](std::string_view known) { return same_word(found, known); };
  if (found.empty() || std::ranges::any_of(words, is_it)) return found;
  at(key).fail(fmt::format("it cannot be \"{}\"{}", at(key).text(), suggest(found, words)));
}

Value Item::value() const {
  if (json_->is_number_unsigned() && count() > INT64_MAX) fail("the number is too large");
  if (json_->is_number_integer()) return json_->get<std::int64_t>();
  if (json_->is_number()) return json_->get<double>();
  if (json_->is_boolean()) return json_->get<bool>();
  if (!json_->is_string()) fail("expected a number or a string");
  return json_->get<std::string>();
}

Values Item::values() const {
  expect_object();
  Values found;
  for (const auto& member : json_->items())
    found[member.key()] = child(member.value(), member.key()).value();
  return found;
}

double Item::number() const {
  if (!json_->is_number())
    fail(json_->is_string() ? "expected a number, with no quotes" : "expected a number");
  return json_->get<double>();
}

std::uint64_t Item::count() const {
  if (json_->is_number_unsigned()) return json_->get<std::uint64_t>();
  const double amount = number();
  if (amount < 0 || amount != std::trunc(amount) || amount >= 0x1p63)
    fail("expected a whole number from 0 up");
  return static_cast<std::uint64_t>(amount);
}

}  // namespace ktune::detail
