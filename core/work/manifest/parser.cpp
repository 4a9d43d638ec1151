#include <fmt/core.h>

#include <algorithm>
#include <ktune/detail/units.hpp>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/manifest/argument_tables.hpp"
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

/// Gives the keys of a manifest their meanings.
class Parser : public TomlReader {
 public:
  using TomlReader::TomlReader;

  Manifest run() {
    Manifest manifest{file()};
    const Node* kernels = nullptr;
    const Node* steps = nullptr;
    Keys keys = common_keys(manifest.common);
    keys["exclude"] = [&](const Node& node) {
      for (const std::string& given : texts(node)) {
        std::string pattern = typed_path({}, given, place(node));
        if (pattern.ends_with('/')) pattern.pop_back();
        manifest.exclude.push_back(pattern.starts_with("./") ? pattern.substr(2) : pattern);
      }
    };
    keys["kernel"] = [&](const Node& node) { kernels = &node; };
    keys["step"] = [&](const Node& node) { steps = &node; };
    read_keys(root(), "the manifest", keys);
    manifest.common.place = file_name();
    parse_rules(manifest.common, file_name(), locator(root()));
    if (steps != nullptr) {
      for (const auto& [name, node] : entries(*steps))
        manifest.steps.push_back(step(name, *node, manifest.common, kernels));
    }
    if (kernels != nullptr) {
      const auto tables = entries(*kernels, most_kernels);
      if (tables.size() * bytes_of(manifest.common) > most_inherited_bytes)
        fail(*kernels, "the keys that all kernels share take more than 256 MiB, counted for each");
      for (const auto& [name, node] : tables) {
        manifest.kernels.push_back(kernel(name, *node, manifest.common, manifest.steps));
        manifest.kernels.back().listing = file();
      }
    }
    for (StepTable& each : manifest.steps) {
      if (each.options.sizes.empty())
        each.options.sizes =
            std::ranges::find(manifest.kernels, each.kernels.front(), &KernelTable::name)
                ->options.sizes;
      parse_rules(each.options, each.options.place, each.locate);
    }
    return manifest;
  }

 private:
  /// `outer` are the keys of the kernel's own table.
  std::vector<Choice> choices(const Node& node, const Values& macros, const Keys& outer) {
    std::vector<Choice> found;
    for (const auto& [name, item] : entries(node)) {
      const std::vector<Value> listed =
          item->is_string() ? Expression(text(*item), place(*item)).list(ValuesScope(macros))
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

  /// The keys that a kernel and a step both have, but for `tune`.
  void add_search_keys(KernelOptions& options, Keys& keys) const {
    keys["default"] = [&](const Node& node) { options.defaults = values(node); };
    keys["where"] = [&](const Node& node) { options.where = formulas(node); };
    keys["sizes"] = [&](const Node& node) { options.sizes = list(node, &Parser::values); };
    keys["work"] = [&](const Node& node) { options.work = formula(node); };
    keys["bytes"] = [&](const Node& node) { options.bytes = formula(node); };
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
  }

  StepTable step(const std::string& name, const Node& table, const KernelOptions& common,
                 const Node* kernels) {
    StepTable result{name, {}, {.defines = common.defines, .place = place(table)}, locator(table)};
    KernelOptions& options = result.options;
    Keys keys;
    add_search_keys(options, keys);
    keys["kernels"] = [&](const Node& node) {
      std::vector<std::string> known;
      for (const auto& entry :
           kernels == nullptr ? decltype(entries(node))() : entries(*kernels, most_kernels))
        known.push_back(entry.first);
      result.kernels = texts(node);
      for (const std::string& kernel : result.kernels) {
        if (!contains(known, kernel))
          fail(node, fmt::format("there is no [kernel.{}]{}", kernel, suggest(kernel, known)));
      }
    };
    keys["tune"] = [&](const Node& node) { options.tune = choices(node, common.defines, keys); };
    keys["buffers"] = [&](const Node& node) {
      for (const auto& [key, item] : entries(node)) {
        const ArgumentOptions& buffer =
            options.args.emplace_back(read_plain_argument(*this, key, *item));
        if (!buffer.value.empty() || !buffer.local.empty())
          fail(*item, "a step's buffer takes a table, such as { count = \"n\" }");
      }
    };
    read_keys(table, "[step." + name + "]", keys);
    if (result.kernels.empty()) fail(table, fmt::format("[step.{}] has no `kernels`", name));
    for (const Choice& choice : options.tune) options.defines.erase(choice.name);
    return result;
  }

  /// A table may use its steps' sizes, parameters and buffers. On its own, it has the parameters'
  /// defaults.
  static void take_from_steps(KernelTable& table, const std::vector<StepTable>& steps) {
    KernelOptions& options = table.options;
    for (const StepTable& step : steps) {
      if (!contains(step.kernels, table.name)) continue;
      if (options.sizes.empty()) options.sizes = step.options.sizes;
      for (const Choice& shared : step.options.tune) {
        const auto chosen = step.options.defaults.find(shared.name);
        if (!is_built_in_parameter(shared.name) &&
            std::ranges::count(options.tune, shared.name, &Choice::name) == 0 &&
            std::ranges::count(options.variants, shared.name, &Choice::name) == 0)
          options.defines.emplace(shared.name, chosen == step.options.defaults.end()
                                                   ? shared.values.front()
                                                   : chosen->second);
      }
      for (ArgumentOptions& argument : options.args) {
        const auto buffer =
            std::ranges::find(step.options.args, argument.buffer, &ArgumentOptions::name);
        if (buffer != step.options.args.end() && argument.type.empty())
          argument.type = buffer->type;
      }
    }
  }

  KernelTable kernel(const std::string& name, const Node& table, const KernelOptions& common,
                     const std::vector<StepTable>& steps) {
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
    keys["range"] = [&](const Node& node) { options.range = formulas(node); };
    keys["per_thread"] = [&](const Node& node) { options.per_thread = formulas(node); };
    keys["block"] = [&](const Node& node) { options.block = formulas(node); };
    keys["grid"] = [&](const Node& node) { options.grid = formulas(node); };
    keys["shared"] = [&](const Node& node) { options.shared = formula(node); };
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
        read_argument(*this, key, *item, options.args);
      }
    };
    keys["variables"] = [&](const Node& node) {
      for (const auto& [key, item] : entries(node))
        options.variables.push_back(read_plain_argument(*this, key, *item));
    };
    keys["reference"] = [&](const Node& node) { options.reference = trim(text(node)); };
    add_search_keys(options, keys);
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
    take_from_steps(result, steps);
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
