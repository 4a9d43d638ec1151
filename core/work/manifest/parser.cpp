#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <ktune/detail/units.hpp>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

using Node = toml::node;

constexpr std::size_t most_keys_in_table = 4096;
constexpr std::size_t most_kernels = 50'000;
constexpr std::size_t most_inherited_bytes = std::size_t{256} << 20;
constexpr std::size_t most_dots_in_line = 1024;

/// The library recurses for each part of a dotted key, with no limit of its own.
void check_dots(std::string_view text, const std::string& file) {
  std::size_t line = 1;
  std::size_t dots = 0;
  for (const char c : text) {
    if (c == '\n') {
      ++line;
      dots = 0;
    } else if (c == '.' && ++dots > most_dots_in_line) {
      throw InputError(fmt::format("{}:{}: a line may have at most {} dots; break it up", file,
                                   line, most_dots_in_line));
    }
  }
}

/// Each kernel gets a copy of what the manifest sets for all, so a small file can ask for much.
std::size_t bytes_of(const KernelOptions& common) {
  constexpr std::size_t overhead = 128;
  std::size_t bytes = 0;
  for (const fs::path& folder : common.include) bytes += folder.native().size() + overhead;
  for (const auto& [name, value] : common.defines)
    bytes += name.size() + value.text().size() + overhead;
  for (const auto& [backend, words] : common.options) {
    bytes += backend.size() + overhead;
    for (const std::string& word : words) bytes += word.size() + overhead;
  }
  return bytes;
}

/// Lets a list of values be computed from the macros that are fixed.
class MacroScope : public Scope {
 public:
  explicit MacroScope(const Values& macros) : macros_(macros) {}
  const Value* find(std::string_view name) const override {
    const auto found = macros_.find(name);
    return found == macros_.end() ? nullptr : &found->second;
  }

 private:
  const Values& macros_;
};

class Parser {
 public:
  Parser(const fs::path& file, toml::table root)
      : file_(file),
        name_(file.lexically_normal()),
        root_(std::make_shared<const toml::table>(std::move(root))) {}

  Manifest run() {
    Manifest manifest{file_};
    const Node* kernels = nullptr;
    Keys keys = common_keys(manifest.common);
    keys["exclude"] = [&](const Node& node) {
      for (const std::string& given : texts(node)) {
        std::string pattern = typed_path({}, given, place(node));
        if (pattern.ends_with('/')) pattern.pop_back();
        manifest.exclude.push_back(pattern.starts_with("./") ? pattern.substr(2) : pattern);
      }
    };
    keys["kernel"] = [&](const Node& node) { kernels = &node; };
    read_keys(*root_, "the manifest", keys);
    manifest.common.place = name_;
    parse_rules(manifest.common, name_, locator(*root_));
    if (kernels != nullptr) {
      const auto tables = entries(*kernels, most_kernels);
      if (tables.size() * bytes_of(manifest.common) > most_inherited_bytes)
        fail(*kernels, "the keys that all kernels share take more than 256 MiB, counted for each");
      for (const auto& [name, node] : tables) {
        manifest.kernels.push_back(kernel(name, *node, manifest.common));
        manifest.kernels.back().listing = file_;
      }
    }
    return manifest;
  }

 private:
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
    std::vector<std::invoke_result_t<Read, const Parser*, const Node&>> items;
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
  std::vector<std::string> texts(const Node& node) const { return list(node, &Parser::text); }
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
  std::vector<Formula> formulas(const Node& node) const { return list(node, &Parser::formula); }

  /// `outer` are the keys of the kernel's own table.
  std::vector<Choice> choices(const Node& node, const Values& macros, const Keys& outer) {
    std::vector<Choice> found;
    for (const auto& [name, item] : entries(node)) {
      const std::vector<Value> listed =
          item->is_string() ? Expression(text(*item), place(*item)).list(MacroScope(macros))
                            : list(*item, &Parser::value);
      if (listed.empty()) fail(*item, fmt::format("{} has no values", name));
      listed_values_ += listed.size();
      if (listed_values_ > most_listed_values)
        fail(*item, fmt::format("a manifest may list at most {} values", most_listed_values));
      // A constraint that is added at the end of a file lands in the last table there.
      const auto is_text = [](const Value& each) {
        return std::holds_alternative<std::string>(each.variant());
      };
      if (outer.contains(name) && !node.as_table()->is_inline() &&
          (listed.size() == 1 || std::ranges::any_of(listed, is_text))) {
        fail(*item, fmt::format("`{0}` is a key of the kernel, but here it would be a macro. Move "
                                "it up under [kernel.NAME], or if it is a macro, write this "
                                "table on one line, as {{ {0} = ... }}",
                                name));
      }
      found.push_back(choice_of(name, listed));
    }
    return found;
  }

  Keys common_keys(KernelOptions& options) const {
    Keys keys;
    keys["include"] = [&](const Node& node) {
      const std::vector<fs::path> folders = list(node, &Parser::path);
      options.include.insert(options.include.begin(), folders.begin(), folders.end());
    };
    keys["defines"] = [&](const Node& node) {
      for (const auto& [name, each] : values(node)) options.defines[name] = each;
    };
    keys["options"] = [&](const Node& node) {
      for (const auto& [backend, item] : entries(node)) {
        const std::vector<std::string> more = texts(*item);
        fold_options(more, place(*item));
        std::vector<std::string>& all = options.options[backend];
        all.insert(all.end(), more.begin(), more.end());
      }
    };
    keys["precisions"] = [&](const Node& node) {
      const std::vector<std::string> names = texts(node);
      options.precisions.clear();
      try {
        for (const std::string& name : names) add_once(options.precisions, parse_precision(name));
      } catch (const InputError& error) {
        fail(node, error.what());
      }
    };
    keys["compiler"] = [&](const Node& node) { options.compiler = texts(node); };
    keys["dialect"] = [&](const Node& node) {
      const bool theirs = text(node) == "kernel_tuner";
      if (!theirs && text(node) != "ktune") fail(node, "`dialect` must be ktune or kernel_tuner");
      options.dialect = theirs ? Dialect::kernel_tuner : Dialect::ktune;
    };
    return keys;
  }

  void fill(const Node& node, ArgumentOptions& argument) const {
    if (node.is_string()) {
      argument.fill_file = path(node);
      if (!argument.fill_file.has_extension() && !exists(argument.fill_file.native()))
        fail(node, fmt::format("there is no .npy file \"{}\"; for random values, write fill = {{ "
                               "min = 0, max = 1 }}",
                               text(node)));
    } else if (node.is_table()) {
      read_keys(node, "`fill`",
                {{"min", [&](const Node& item) { argument.fill_min = number(item); }},
                 {"max", [&](const Node& item) { argument.fill_max = number(item); }}});
      if (!argument.fill_min || !argument.fill_max) fail(node, "`fill` needs both min and max");
    } else {
      argument.fill_min = number(node);
    }
  }

  Compare compare(const Node& node) const {
    const std::vector<std::string> names{"each", "sum", "min", "max", "unordered", "none"};
    const auto found = std::ranges::find(names, text(node));
    if (found == names.end()) {
      fail(node,
           fmt::format("`compare` cannot be \"{}\"{}", text(node), suggest(text(node), names)));
    }
    return static_cast<Compare>(found - names.begin());
  }

  ArgumentOptions argument(const std::string& name, const Node& table) const {
    ArgumentOptions result{.name = name, .place = place(table)};
    if (!table.is_table()) {
      result.value = formula(table);
      return result;
    }
    Keys keys;
    keys["count"] = [&](const Node& node) { result.count = formula(node); };
    keys["local"] = [&](const Node& node) { result.local = formula(node); };
    keys["null"] = [&](const Node& node) { result.null = flag(node); };
    keys["fill"] = [&](const Node& node) { fill(node, result); };
    keys["compare"] = [&](const Node& node) { result.compare = compare(node); };
    keys["rtol"] = [&](const Node& node) { result.rtol = tolerance(node); };
    keys["atol"] = [&](const Node& node) { result.atol = tolerance(node); };
    keys["expect"] = [&](const Node& node) { result.expect = path(node); };
    keys["type"] = [&](const Node& node) {
      result.type = text(node);
      if (!type_named(result.type)) {
        fail(node, fmt::format("\"{}\" is not a type such as float, int or uint8_t", result.type));
      }
    };
    keys["reset"] = [&](const Node& node) {
      result.reset_each_launch = text(node) == "launch";
      if (!result.reset_each_launch) fail(node, "`reset` can only be \"launch\"");
    };
    read_keys(table, "the argument " + name, keys);
    return result;
  }

  KernelTable kernel(const std::string& name, const Node& table, const KernelOptions& common) {
    KernelTable result{name, name, {}, common, locator(table)};
    KernelOptions& options = result.options;
    options.place = place(table);
    // These are read last, since their lists may use any of `defines`.
    std::map<std::vector<Choice>*, const Node*> varied;
    Keys keys = common_keys(options);
    keys["source"] = [&](const Node& node) { result.sources = list(node, &Parser::path); };
    keys["entry"] = [&](const Node& node) {
      result.entry = trim(text(node));
      if (result.entry.empty() || contains(result.entry, '\n'))
        fail(node, "`entry` must be a kernel's name, on one line");
    };
    keys["backends"] = [&](const Node& node) { options.backends = texts(node); };
    keys["variants"] = [&](const Node& node) { varied[&options.variants] = &node; };
    keys["tune"] = [&](const Node& node) { varied[&options.tune] = &node; };
    keys["default"] = [&](const Node& node) { options.defaults = values(node); };
    keys["where"] = [&](const Node& node) { options.where = formulas(node); };
    keys["sizes"] = [&](const Node& node) { options.sizes = list(node, &Parser::values); };
    keys["range"] = [&](const Node& node) { options.range = formulas(node); };
    keys["per_thread"] = [&](const Node& node) { options.per_thread = formulas(node); };
    keys["block"] = [&](const Node& node) { options.block = formulas(node); };
    keys["grid"] = [&](const Node& node) { options.grid = formulas(node); };
    keys["shared"] = [&](const Node& node) { options.shared = formula(node); };
    keys["work"] = [&](const Node& node) { options.work = formula(node); };
    keys["exact"] = [&](const Node& node) { options.exact = flag(node); };
    keys["args"] = [&](const Node& node) {
      for (const auto& [key, item] : entries(node)) {
        if (item->is_array() && keys.contains(key))
          fail(*item, fmt::format("`{}` is a key of the kernel, but here it would be an argument. "
                                  "Move it up under [kernel.{}]",
                                  key, name));
        options.args.push_back(argument(key, *item));
      }
    };
    keys["variables"] = [&](const Node& node) {
      for (const auto& [key, item] : entries(node))
        options.variables.push_back(argument(key, *item));
    };
    keys["reference"] = [&](const Node& node) { options.reference = trim(text(node)); };
    keys["strategy"] = [&](const Node& node) { options.strategy = text(node); };
    keys["budget"] = [&](const Node& node) {
      if (!node.is_integer() || value(node).integer() < 1)
        fail(node, "expected a number of trials");
      options.budget = value(node).integer();
    };
    keys["time"] = [&](const Node& node) {
      const std::string duration = value(node).text();
      try {
        options.time = parse_duration(duration);
      } catch (const InputError& error) {
        fail(node, error.what());
      }
    };
    keys["language"] = [&](const Node& node) {
      options.language = language_named(text(node));
      if (!options.language) fail(node, "`language` must be cuda, hip, opencl, c or c++");
    };
    read_keys(table, "[kernel." + name + "]", keys);
    if (result.sources.empty()) fail(table, fmt::format("[kernel.{}] has no `source`", name));
    if (result.entry.empty()) fail(table, fmt::format("[kernel.{}] has an empty `entry`", name));
    for (const auto& [list, node] : varied) *list = choices(*node, options.defines, keys);

    // What the kernel varies overrides what the whole folder defines.
    for (const auto& [list, node] : varied) {
      for (const Choice& choice : *list) {
        if (common.defines.contains(choice.name)) options.defines.erase(choice.name);
      }
    }
    parse_rules(options, options.place, result.locate);
    return result;
  }

  const fs::path& file_;
  std::string name_;
  std::shared_ptr<const toml::table> root_;
  std::size_t listed_values_ = 0;
};

}  // namespace

Manifest parse_manifest(std::string_view text, const fs::path& file) {
  const std::string name = file.lexically_normal();
  check_dots(text, name);
  try {
    return Parser(file, toml::parse(text)).run();
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw InputError(fmt::format("{}:{}:{}: {}{}", name, at.line, at.column, error.description(),
                                 syntax_hint(text, at.line, error.description())));
  }
}

}  // namespace ktune::detail
