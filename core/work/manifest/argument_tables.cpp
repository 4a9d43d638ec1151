#include "core/work/manifest/argument_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "core/work/manifest/descriptor_tables.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Node = TomlReader::Node;

void read_fill(const TomlReader& reader, const Node& node, ArgumentOptions& argument) {
  if (node.is_string()) {
    argument.fill_file = reader.path(node);
    if (!argument.fill_file.has_extension() && !exists(argument.fill_file.native()))
      reader.fail(node,
                  fmt::format("there is no .npy file \"{}\"; for random values, write fill = {{ "
                              "min = 0, max = 1 }}",
                              reader.text(node)));
  } else if (node.is_table()) {
    reader.read_keys(node, "`fill`",
                     {{"min", [&](const Node& item) { argument.fill_min = reader.number(item); }},
                      {"max", [&](const Node& item) { argument.fill_max = reader.number(item); }}});
    if (!argument.fill_min || !argument.fill_max)
      reader.fail(node, "`fill` needs both min and max");
  } else {
    argument.fill_min = reader.number(node);
  }
}

Compare read_compare(const TomlReader& reader, const Node& node) {
  const std::vector<std::string> names{"each", "sum", "min", "max", "unordered", "none"};
  const std::string text = reader.text(node);
  const auto found = std::ranges::find(names, text);
  if (found == names.end())
    reader.fail(node, fmt::format("`compare` cannot be \"{}\"{}", text, suggest(text, names)));
  return static_cast<Compare>(found - names.begin());
}

TomlReader::Keys buffer_keys(const TomlReader& reader, ArgumentOptions& result) {
  TomlReader::Keys keys;
  keys["count"] = [&](const Node& node) { result.count = reader.formula(node); };
  keys["local"] = [&](const Node& node) { result.local = reader.formula(node); };
  keys["null"] = [&](const Node& node) { result.null = reader.flag(node); };
  keys["fill"] = [&](const Node& node) { read_fill(reader, node, result); };
  keys["compare"] = [&](const Node& node) { result.compare = read_compare(reader, node); };
  keys["rtol"] = [&](const Node& node) { result.rtol = reader.tolerance(node); };
  keys["atol"] = [&](const Node& node) { result.atol = reader.tolerance(node); };
  keys["expect"] = [&](const Node& node) { result.expect = reader.path(node); };
  keys["type"] = [&](const Node& node) {
    result.type = reader.text(node);
    if (!type_named(result.type))
      reader.fail(node,
                  fmt::format("\"{}\" is not a type such as float, int or uint8_t", result.type));
  };
  keys["reset"] = [&](const Node& node) {
    result.reset_each_launch = reader.text(node) == "launch";
    if (!result.reset_each_launch) reader.fail(node, "`reset` can only be \"launch\"");
  };
  return keys;
}

/// A table is a structure if it has a key that is no buffer's, nor a slip for one. A buffer's keys
/// hold no tables, but for those that are named here.
bool is_structure(const TomlReader& reader, const Node& table, const TomlReader::Keys& keys) {
  std::vector<std::string> known;
  for (const auto& key : keys) known.push_back(key.first);
  const std::vector<std::string> with_tables{"fill", "each", "fields", "tensor_map", "texture"};
  return std::ranges::any_of(reader.entries(table), [&](const auto& entry) {
    const std::vector<std::string>& likely = entry.second->is_table() ? with_tables : known;
    return !contains(likely, entry.first) && suggest_nearest(entry.first, likely).empty();
  });
}

}  // namespace

ArgumentOptions read_plain_argument(const TomlReader& reader, const std::string& name,
                                    const Node& node) {
  ArgumentOptions result{.name = name, .place = reader.place(node)};
  if (node.is_table()) {
    reader.read_keys(node, "the argument " + name, buffer_keys(reader, result));
  } else {
    result.value = reader.formula(node);
  }
  return result;
}

void read_argument(const TomlReader& reader, const std::string& name, const Node& node,
                   std::vector<ArgumentOptions>& entries) {
  if (const toml::array* items = node.as_array()) {
    for (std::size_t i = 0; i < items->size(); ++i)
      read_argument(reader, fmt::format("{}[{}]", name, i), (*items)[i], entries);
    return;
  }
  if (!node.is_table()) return entries.push_back(read_plain_argument(reader, name, node));

  ArgumentOptions result{.name = name, .place = reader.place(node)};
  const auto read_fields = [&](const Node& table) {
    for (const auto& [field, item] : reader.entries(table))
      read_argument(reader, name + '.' + field, *item, entries);
  };
  TomlReader::Keys keys = buffer_keys(reader, result);
  keys["buffer"] = [&](const Node& item) { result.buffer = trim(reader.text(item)); };
  keys["tensor_map"] = [&](const Node& item) { read_tensor_map(reader, item, result); };
  keys["texture"] = [&](const Node& item) { read_texture(reader, item, result); };
  keys["each"] = [&](const Node& item) { read_argument(reader, name + "[]", item, entries); };
  keys["fields"] = read_fields;
  if (is_structure(reader, node, keys)) return read_fields(node);
  reader.read_keys(node, "the argument " + name, keys);
  if (node.as_table()->size() != 1 || !node.as_table()->contains("fields"))
    entries.push_back(std::move(result));
}

}  // namespace ktune::detail
