#include "base/document.hpp"

#include <fmt/core.h>

#include <cmath>
#include <ktune/error.hpp>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"

namespace ktune::detail {
namespace {

bool same_word(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lower_case(a) == lower_case(b);
}

/// Keys such as "$schema", "_comment" and "//" are notes, by common use.
bool is_note(std::string_view key) { return key.find_first_of("$_/#") == 0; }

/// Goes through the text once before a tree is built, which takes many times its memory.
class JsonChecker : public nlohmann::json::json_sax_t {
 public:
  JsonChecker(std::string_view text, const std::string& file, RepeatedKeys repeated)
      : text_(text), file_(file), repeated_(repeated) {}

  bool null() override { return add(); }
  bool boolean(bool) override { return add(); }
  bool number_integer(std::int64_t) override { return add(); }
  bool number_unsigned(std::uint64_t) override { return add(); }
  bool number_float(double, const std::string&) override { return add(); }
  bool string(std::string&) override { return add(); }
  bool binary(nlohmann::json::binary_t&) override { return add(); }
  bool start_object(std::size_t) override { return open(); }
  bool start_array(std::size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    if (repeated_ == RepeatedKeys::allowed || is_note(name)) return true;
    if (keys_.back().size() == most_keys)
      fail(fmt::format("an object has over {} keys", most_keys));
    if (!keys_.back().insert(name).second)
      fail(fmt::format("an object has the key \"{:.100}\" twice", name));
    return true;
  }

  bool parse_error(std::size_t read, const std::string&,
                   const nlohmann::json::exception& error) override {
    // The library's words start with its code for the error, and the position.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    if (cause.starts_with("parse error at")) cause.remove_prefix(cause.find(": ") + 2);
    cause = cause.substr(0, 200);
    const std::string_view before = text_.substr(0, std::min(read, text_.size()) - 1);
    const auto line = static_cast<std::size_t>(std::ranges::count(before, '\n')) + 1;
    throw InputError(
        fmt::format("{}:{}: {}{}", file_, line, cause, syntax_hint(text_, line, cause)));
  }

 private:
  static constexpr std::size_t deepest = 64;
  static constexpr std::size_t most_keys = 4096;
  static constexpr std::size_t most_values = 16'000'000;

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", file_, cause));
  }
  bool add() {
    if (++values_ > most_values) fail(fmt::format("it has over {} values", most_values));
    return true;
  }
  bool open() {
    if (keys_.size() == deepest)
      fail(fmt::format("its brackets are nested too deeply, beyond {} levels", deepest));
    keys_.emplace_back();
    return add();
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  const std::string& file_;
  RepeatedKeys repeated_;
  std::size_t values_ = 0;
  std::vector<std::set<std::string>> keys_;  ///< Of each open bracket.
};

}  // namespace

nlohmann::json parse_json(std::string_view text, const std::string& file, RepeatedKeys repeated) {
  if (trim(text).empty()) throw InputError(file + ": it is empty");
  JsonChecker checker(text, file, repeated);
  nlohmann::json::sax_parse(text, &checker, nlohmann::json::input_format_t::json, true, true);
  return nlohmann::json::parse(text, nullptr, true, true);
}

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
    if (is_note(key) || std::ranges::any_of(ignored, is_it)) continue;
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
