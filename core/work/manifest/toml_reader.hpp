#pragma once

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/manifest/manifest.hpp"

namespace ktune::detail {

/// Reads typed values from a parsed TOML file. Each error is an InputError with the file and line.
class TomlReader {
 public:
  using Node = toml::node;

  static constexpr std::size_t most_keys_in_table = 4096;

  TomlReader(const fs::path& file, toml::table root)
      : file_(file),
        name_(file.lexically_normal()),
        root_(std::make_shared<const toml::table>(std::move(root))) {}

  const fs::path& file() const { return file_; }
  /// As messages give it.
  const std::string& file_name() const { return name_; }
  const toml::table& root() const { return *root_; }

  /// What to do with the value of each key that a table may have.
  using Keys = std::map<std::string, std::function<void(const Node&)>>;

  std::string place(const Node& node) const {
    return fmt::format("{}:{}", name_, node.source().begin.line);
  }
  [[noreturn]] void fail(const Node& node, std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", place(node), cause));
  }

  /// It keeps the tree, so that no place is spelled out until an error needs it.
  Locator locator(const Node& table) const {
    return [root = root_, &table, file = name_](std::string_view key, std::string_view name) {
      const toml::node_view<const Node> own(&table);
      const toml::node_view<const Node> common(root.get());
      for (const auto& found : {own[key][name], common[key][name], own[key], own}) {
        if (found) return fmt::format("{}:{}", file, found.node()->source().begin.line);
      }
      return file;
    };
  }

  /// In the order written, which decides the default configuration.
  std::vector<std::pair<std::string, const Node*>> entries(
      const Node& node, std::size_t most = most_keys_in_table) const {
    if (!node.is_table()) fail(node, "expected a table, such as { name = value }");
    if (node.as_table()->size() > most)
      fail(node, fmt::format("a table may have at most {} keys", most));
    std::vector<std::pair<std::string, const Node*>> found;
    for (const auto& [key, value] : *node.as_table()) found.emplace_back(key.str(), &value);
    std::ranges::sort(found, [](const auto& a, const auto& b) {
      return a.second->source().begin < b.second->source().begin;
    });
    return found;
  }

  void read_keys(const Node& table, std::string_view owner, const Keys& keys) const {
    for (const auto& [name, node] : entries(table)) {
      const auto handler = keys.find(name);
      if (handler == keys.end()) {
        std::vector<std::string> known;
        for (const auto& key : keys) known.push_back(key.first);
        fail(*node, fmt::format("{} has no key \"{}\"{}", owner, name, suggest(name, known)));
      }
      handler->second(*node);
    }
  }

  /// The items of a list, or a single value as a list of one.
  template <class Read>
  auto list(const Node& node, Read read) const {
    std::vector<std::invoke_result_t<Read, const TomlReader*, const Node&>> items;
    if (!node.is_array()) {
      items.push_back(std::invoke(read, this, node));
      return items;
    }
    for (const Node& item : *node.as_array()) items.push_back(std::invoke(read, this, item));
    return items;
  }

  std::string text(const Node& node) const {
    if (!node.is_string()) fail(node, "expected a string");
    return node.as_string()->get();
  }
  std::vector<std::string> texts(const Node& node) const { return list(node, &TomlReader::text); }
  fs::path path(const Node& node) const {
    return typed_path(file_.parent_path(), text(node), place(node));
  }

  bool flag(const Node& node) const {
    if (!node.is_boolean()) fail(node, "expected true or false");
    return node.as_boolean()->get();
  }

  Value value(const Node& node) const {
    if (node.is_integer()) return node.as_integer()->get();
    if (node.is_floating_point()) return node.as_floating_point()->get();
    if (node.is_boolean()) return flag(node);
    if (!node.is_string()) fail(node, "expected a number, a string, true or false");
    return text(node);
  }
  Value number(const Node& node) const {
    if (!node.is_number() && !node.is_boolean()) fail(node, "expected a number");
    return value(node);
  }
  double tolerance(const Node& node) const {
    const double amount = number(node).real();
    if (!(amount >= 0)) fail(node, "a tolerance cannot be negative");
    return amount;
  }
  Values values(const Node& node) const {
    Values found;
    for (const auto& [name, item] : entries(node)) found[name] = value(*item);
    return found;
  }

  Formula formula(const Node& node) const {
    Formula found(value(node).text(), place(node));
    if (trim(found.text).empty()) fail(node, "an expression cannot be empty");
    return found;
  }
  std::vector<Formula> formulas(const Node& node) const { return list(node, &TomlReader::formula); }

 private:
  const fs::path& file_;
  std::string name_;
  std::shared_ptr<const toml::table> root_;
};

}  // namespace ktune::detail
