#include "core/manifest/t1/document.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace ktune::detail::t1 {

nlohmann::json read_document(const fs::path& file) {
  const std::string text = normalize_text(read_file(file).bytes, file.native());
  try {
    return nlohmann::json::parse(text, nullptr, true, true);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{}: {}", file.string(), cause.substr(cause.find("] ") + 2)));
  }
}

void Item::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}{} {}", place_, place_.ends_with(':') ? "" : ":", cause));
}

std::optional<Item> Item::find(std::string_view key) const {
  if (!json_->is_object()) fail("expected an object");
  for (const auto& member : json_->items()) {
    if (lower_case(member.key()) != lower_case(key) || member.value().is_null()) continue;
    return Item(member.value(),
                fmt::format("{}{}{}", place_, place_.ends_with(':') ? " " : ".", key));
  }
  return std::nullopt;
}

Item Item::at(std::string_view key) const {
  std::optional<Item> found = find(key);
  if (!found) fail(fmt::format("it has no {}, which a T1 file needs", key));
  return std::move(*found);
}

std::vector<Item> Item::list(std::string_view key) const {
  const std::optional<Item> found = find(key);
  if (!found) return {};
  if (!found->json_->is_array()) return {*found};
  std::vector<Item> items;
  for (const nlohmann::json& each : *found->json_)
    items.emplace_back(each, fmt::format("{}[{}]", found->place_, items.size()));
  return items;
}

std::string Item::word(std::string_view key) const {
  const std::optional<Item> found = find(key);
  return found ? lower_case(found->text()) : "";
}

Value Item::value() const {
  if (json_->is_number_integer()) return json_->get<std::int64_t>();
  if (json_->is_number()) return json_->get<double>();
  if (json_->is_boolean()) return json_->get<bool>();
  if (!json_->is_string()) fail("expected a number or a string");
  return json_->get<std::string>();
}

double Item::number() const {
  if (!json_->is_number()) fail("expected a number");
  return json_->get<double>();
}

}  // namespace ktune::detail::t1
