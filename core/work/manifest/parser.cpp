#include <fmt/core.h>

#include <algorithm>
#include <ktune/detail/units.hpp>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/manifest/descriptor_tables.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/manifest/toml_reader.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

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

/// Gives the keys of a manifest their meanings.
class Parser : public TomlReader {
 public:
  using TomlReader::TomlReader;

  Manifest run() {
    Manifest manifest{file()};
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
    read_keys(root(), "the manifest", keys);
    manifest.common.place = file_name();
    parse_rules(manifest.common, file_name(), locator(root()));
    if (kernels != nullptr) {
      const auto tables = entries(*kernels, most_kernels);
      if (tables.size() * bytes_of(manifest.common) > most_inherited_bytes)
        fail(*kernels, "the keys that all kernels share take more than 256 MiB, counted for each");
      for (const auto& [name, node] : tables) {
        manifest.kernels.push_back(kernel(name, *node, manifest.common));
        manifest.kernels.back().listing = file();
      }
    }
    return manifest;
  }

 private:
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
    keys["tensor_map"] = [&](const Node& node) { read_tensor_map(*this, node, result); };
    keys["texture"] = [&](const Node& node) { read_texture(*this, node, result); };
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
    keys["cluster"] = [&](const Node& node) { options.cluster = formulas(node); };
    keys["cooperative"] = [&](const Node& node) { options.cooperative = flag(node); };
    keys["overlap"] = [&](const Node& node) {
      options.overlap =
          node.is_boolean() ? Formula(flag(node) ? "1" : "0", place(node)) : formula(node);
    };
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
