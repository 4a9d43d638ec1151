#include "core/work/manifest/writer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

std::string toml_value(const Value& value) {
  return std::holds_alternative<std::string>(value.variant()) ? toml_string(value.text())
                                                              : value.text();
}

std::string toml_formula(const Formula& formula) {
  const bool is_count = std::ranges::all_of(formula.text, is_digit);
  return is_count ? formula.text : toml_string(formula.text);
}

template <class Items, class Write>
std::string toml_list(const Items& items, const Write& write) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.push_back(write(item));
  return '[' + join(texts) + ']';
}

std::string toml_argument(const ArgumentOptions& argument) {
  if (!argument.value.empty()) return toml_formula(argument.value);
  if (argument.null) return "{ null = true }";
  if (!argument.buffer.empty())
    return fmt::format("{{ buffer = {} }}", toml_string(argument.buffer));
  return fmt::format("{{ count = {}{} }}", toml_formula(argument.count),
                     argument.type.empty() ? "" : ", type = " + toml_string(argument.type));
}

}  // namespace

std::string toml_string(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted +=
        letter >= 0 && letter < ' ' ? fmt::format("\\u{:04x}", letter) : std::string(1, letter);
  }
  return quoted + '"';
}

std::string toml_key(const std::string& name) {
  return is_identifier(name) ? name : toml_string(name);
}

std::string toml_table(const Values& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& [name, value] : values)
    items.push_back(toml_key(name) + " = " + toml_value(value));
  return "{ " + join(items) + " }";
}

std::string kernel_table(const std::string& name, const std::string& entry,
                         const std::vector<std::string>& sources, const KernelOptions& options) {
  std::string text = fmt::format("[kernel.{}]\n", toml_key(name));
  const auto add = [&](const std::string& key, const std::string& value) {
    if (value != "[]" && value != "{  }" && !value.empty())
      text += fmt::format("{} = {}\n", toml_key(key), value);
  };
  add("source",
      sources.size() == 1 ? toml_string(sources.front()) : toml_list(sources, toml_string));
  if (entry != name) add("entry", toml_string(entry));
  if (options.language) add("language", toml_string(std::string(to_string(*options.language))));
  add("include", toml_list(options.include, toml_string));
  add("defines", toml_table(options.defines));
  std::vector<std::string> flags;
  flags.reserve(options.options.size());
  for (const auto& [backend, list] : options.options)
    flags.push_back(toml_key(backend) + " = " + toml_list(list, toml_string));
  add("options", "{ " + join(flags) + " }");
  add("compiler", toml_list(options.compiler, toml_string));
  add("sizes", toml_list(options.sizes, toml_table));
  add("range", toml_list(options.range, toml_formula));
  add("block", toml_list(options.block, toml_formula));
  add("grid", toml_list(options.grid, toml_formula));
  add("shared", toml_formula(options.shared));
  add("cluster", toml_list(options.cluster, toml_formula));
  if (options.cooperative) add("cooperative", *options.cooperative ? "true" : "false");
  add("overlap", toml_formula(options.overlap));
  add("default", toml_table(options.defaults));
  add("where", toml_list(options.where, toml_formula));
  if (options.budget != 0) add("budget", std::to_string(options.budget));
  if (!options.tune.empty()) text += fmt::format("\n[kernel.{}.tune]\n", toml_key(name));
  for (const Choice& choice : options.tune) add(choice.name, toml_list(choice.values, toml_value));
  if (!options.args.empty()) text += fmt::format("\n[kernel.{}.args]\n", toml_key(name));
  for (const ArgumentOptions& argument : options.args) add(argument.name, toml_argument(argument));
  return text;
}

}  // namespace ktune::detail
