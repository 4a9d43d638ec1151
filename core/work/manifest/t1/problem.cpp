// A T1 file, read as a manifest with one kernel in Kernel Tuner's dialect.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/log.hpp"
#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/manifest/manifest.hpp"
#include "core/work/manifest/t1/arguments.hpp"
#include "core/work/source/language.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {
namespace t1 {
namespace {

constexpr std::array<const char*, 3> axes{"X", "Y", "Z"};

bool is_parameter(const KernelOptions& options, std::string_view name) {
  return std::ranges::find(options.tune, name, &Choice::name) != options.tune.end();
}

/// Whether they differ at most as 1, 1.0 and "1" do.
bool is_alike(const Value& a, const Value& b) {
  const auto is_text = [](const Value& v) {
    return std::holds_alternative<std::string>(v.variant());
  };
  return is_text(a) || is_text(b) ? a.text() == b.text() : a.real() == b.real();
}

/// Returns the file's defaults, as far as they are among the values.
Values read_space(const Item& space, KernelOptions& options) {
  Values defaults;
  space.check_keys({"TuningParameters", "Conditions"});
  std::size_t value_count = 0;
  for (const Item& item : space.list("TuningParameters")) {
    item.check_keys({"Name", "Values", "Default"}, {"Type"});
    const std::string name(trim(item.at("Name").text()));
    if (is_parameter(options, name)) item.fail(fmt::format("{} is listed twice", name));
    const Item values = item.at("Values");
    std::vector<Value> listed;
    if (values.is_list()) {
      for (const Item& each : item.list("Values")) listed.push_back(each.value());
    } else {
      listed = Expression(values.text(), values.place()).list(ValuesScope(Values()));
    }
    value_count += listed.size();
    if (value_count > most_listed_values)
      values.fail(fmt::format("a file may list at most {} values", most_listed_values));
    const Choice& choice = options.tune.emplace_back(choice_of(name, listed));
    parse_rules({.tune = {choice}}, item.place());
    for (const Item& given : item.list("Default")) {
      const auto value =
          std::ranges::find_if(choice.values, std::bind_front(is_alike, given.value()));
      if (value != choice.values.end()) defaults.emplace(name, *value);
    }
  }
  for (const Item& condition : space.list("Conditions")) {
    condition.check_keys({"Expression"}, {"Parameters"});
    options.where.push_back(formula_in(condition.at("Expression")));
  }
  return defaults;
}

/// "blur" for "ns::blur<float>".
std::string_view bare_kernel_name(std::string_view entry) {
  entry = trim(entry.substr(0, entry.find('<')));
  return entry.substr(entry.rfind(':') + 1);
}

/// Kernel Tuner looks in the current folder, in the T1 file's, and then in the one above that.
fs::path find_kernel_file(const Item& source, const fs::path& folder, std::string_view entry) {
  const auto in = [&](const fs::path& start) {
    return typed_path(start, source.text(), source.place());
  };
  std::error_code absent;
  fs::path here = in({});
  fs::path beside = in(folder);
  if (!fs::is_regular_file(beside, absent)) {
    for (const fs::path& path : {here, in((folder / "..").lexically_normal())}) {
      if (fs::is_regular_file(path, absent)) return path;
    }
    return beside;
  }
  if (!fs::is_regular_file(here, absent) || fs::equivalent(here, beside, absent)) return beside;
  // Names such as kernel.cu are common, and one without this kernel is another problem's.
  if (read_file(here).bytes.find(bare_kernel_name(entry)) == std::string::npos) return beside;
  log(Level::warning,
      fmt::format("{}: using {} of the current folder, as Kernel Tuner does, and not {}",
                  source.place(), here.string(), beside.string()));
  return here;
}

void read_language(const Item& specification, const fs::path& source, KernelOptions& options) {
  const Item language = specification.at("Language");
  options.language = language_named(trim(language.text()));
  if (!options.language) language.fail(fmt::format("ktune cannot compile {}", language.text()));
  if (options.language == Language::cuda && language_of(source) == Language::hip)
    options.language = Language::hip;
}

void read_compiler_options(const Item& specification, const fs::path& folder,
                           KernelOptions& options) {
  const Language language = options.language.value_or(Language::cuda);
  const std::string backend = is_plain(language) ? "host" : std::string(to_string(language));
  std::vector<std::string> given;
  for (const Item& item : specification.list("CompilerOptions")) given.push_back(item.text());
  for (const std::string& option : option_words(given)) {
    const Item item = specification.at("CompilerOptions");
    // Real files give this to OpenCL kernels too, and every back end takes a later C++ by itself.
    if (option.starts_with("-std=c++1") || option.starts_with("--std=c++1")) continue;
    if (option.starts_with("-I")) {
      options.include.push_back(
          typed_path(folder, std::string(trim(option.substr(2))), item.place()));
      continue;
    }
    const CompilerOptions folded = fold_options({option}, item.place());
    for (const auto& [name, value] : folded.macros) {
      if (is_parameter(options, name))
        item.fail(fmt::format("it defines {}, which is a tuning parameter", name));
      options.defines[name] = value;
    }
    for (const std::string& flag : folded.flags) options.options[backend].push_back(flag);
  }
}

void read_block(const Item& local, KernelOptions& options) {
  local.check_keys({"X", "Y", "Z"});
  bool built_in = true;
  std::vector<Formula> block;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string name(block_names[axis]);
    const std::optional<Item> given = local.find(axes[axis]);
    Formula& extent = block.emplace_back(given ? formula_in(*given) : Formula(1));
    extent.text = trim(extent.text);
    const bool listed = is_parameter(options, name);
    const char* usual = axis == 0 ? "256" : "1";
    if (extent.text == name && !listed) extent.text = usual;
    // Kernel Tuner goes by the parameter, whatever this says.
    if (listed && Expression(extent.text, extent.place).names().empty()) extent.text = name;
    if (listed && extent.text != name)
      local.fail(
          fmt::format("{} is a tuning parameter, so {} must be just that", name, axes[axis]));
    built_in = built_in && (listed || extent.text == usual);
  }
  while (block.size() > 1 && block.back().text == "1") block.pop_back();
  if (!built_in) options.block = block;
}

void read_grid(const Item& specification, KernelOptions& options) {
  const auto cover = [](const Formula& items, const std::string& divisor) {
    return Formula(fmt::format("int(-(-({}) // ({})))", items.text, divisor), items.place);
  };
  const std::vector<Item> problem = specification.list("ProblemSize");
  if (problem.size() > 3) specification.at("ProblemSize").fail("it has more than three dimensions");
  for (std::size_t axis = 0; axis < problem.size(); ++axis) {
    const Formula items = formula_in(problem[axis]);
    const std::string key = std::string("GridDiv") + axes[axis];
    std::vector<std::string> divisors;
    for (const Item& item : specification.list(key)) {
      if (!item.text().empty()) divisors.push_back('(' + item.text() + ')');
    }
    // Kernel Tuner takes an empty list for none.
    if (divisors.empty()) divisors.emplace_back(block_names[axis]);
    const bool fixed = Expression(items.text, items.place).names().empty();
    options.range.push_back(fixed ? items : Formula(1));
    options.grid.push_back(
        cover(fixed ? Formula(std::string(range_names[axis]), items.place) : items,
              join(divisors, " * ")));
  }
  if (!problem.empty()) return;

  const std::string type =
      specification.word("GlobalSizeType", {"OpenCL", "CUDA", "HIP", "Vulkan"});
  const bool counts_threads =
      type.empty() ? options.language == Language::opencl : type == "opencl";
  const Item global = specification.at("GlobalSize");
  global.check_keys({"X", "Y", "Z"});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::optional<Item> given = axis == 0 ? global.at(axes[axis]) : global.find(axes[axis]);
    options.grid.push_back(cover(given ? formula_in(*given) : Formula(1),
                                 counts_threads ? std::string(block_names[axis]) : "1"));
    if (given && trim(given->text()) != "1") options.range.resize(axis + 1, Formula(1));
    if (given && counts_threads && axis < options.range.size() &&
        Expression(given->text(), given->place()).names().empty())
      options.range[axis] = formula_in(*given);
  }
  options.range.resize(std::max<std::size_t>(options.range.size(), 1), Formula(1));
  options.grid.resize(options.range.size());
}

Space space_of(const DefinitionPtr& definition) {
  return {definition, dimensions_of(*definition, {}),
          Limits{.has_cache_config = true, .has_carveout = true}};
}

/// A file's defaults may break its own conditions. Then as many of the first as can be are kept.
Values valid_defaults(const KernelTable& table, const Values& wanted) {
  KernelOptions options = table.options;
  for (Choice& choice : options.tune) {
    if (!wanted.contains(choice.name)) continue;
    std::ranges::stable_partition(
        choice.values, [&](const Value& value) { return value == wanted.at(choice.name); });
  }
  Values defaults = space_of(define_without_source(table.name, options)).defaults(1).front();
  std::erase_if(defaults, [&](const auto& entry) {
    return !wanted.contains(entry.first) || !is_parameter(options, entry.first);
  });
  return defaults;
}

void read_search(const Item& root, KernelTable& table) {
  KernelOptions& options = table.options;
  if (const std::optional<Item> search = root.find("Search")) {
    search->check_keys({"Name"}, {"Attributes"});
    const std::string name = search->word("Name");
    if (name.starts_with("random")) options.strategy = "random";
    if (name == "brute_force" || name == "exhaustive" || name.starts_with("deterministic"))
      options.strategy = "exhaustive";
  }
  for (const Item& budget : root.list("Budget")) {
    budget.check_keys({"Type", "BudgetValue"});
    const std::string type =
        budget.word("Type", {"TuningDuration", "ConfigurationCount", "ConfigurationFraction"});
    if (type.empty()) budget.fail("it has no Type");
    double amount = budget.at("BudgetValue").number();
    if (amount <= 0 || amount >= 1e15)
      budget.at("BudgetValue").fail("it must be above 0 and below 1e15");
    if (type == "tuningduration") {
      options.time = Seconds(amount);
      continue;
    }
    if (type == "configurationfraction") {
      const DefinitionPtr definition = define_without_source(table.name, options);
      amount = std::min(amount, 1.0) *
               static_cast<double>(space_of(definition).list(problem_for(*definition, {})).valid);
    }
    options.budget = static_cast<std::size_t>(std::ceil(amount));
  }
}

}  // namespace
}  // namespace t1

bool is_t1_file(const fs::path& path) { return lower_case(path.extension().native()) == ".json"; }

KernelTable read_t1_file(const fs::path& file) {
  using namespace t1;
  const std::string name = file.lexically_normal();
  const nlohmann::json document = parse_json(typed_text(read_file(file).bytes, name), name);
  const Item root(document, name + ':');
  if (!root.find("KernelSpecification") && !root.find("ConfigurationSpace"))
    root.fail("it is not a T1 problem, which has a ConfigurationSpace and a KernelSpecification");
  root.check_keys({"ConfigurationSpace", "KernelSpecification", "Search", "Budget"},
                  {"General", "BenchmarkConfig"});
  const Item specification = root.at("KernelSpecification");
  specification.check_keys(
      {"Language", "CompilerOptions", "KernelName", "KernelFile", "LocalSize", "GlobalSize",
       "GlobalSizeType", "ProblemSize", "GridDivX", "GridDivY", "GridDivZ", "SharedMemory",
       "Arguments", "ReferenceArguments"},
      {"Device", "Profiling", "SimulationInput", "BenchmarkName", "Misc", "Stream"});
  const fs::path folder = file.parent_path();
  KernelTable table{.listing = file};
  table.name = table.entry = trim(specification.at("KernelName").text());
  if (table.name.empty() || contains(table.name, '\n'))
    specification.at("KernelName").fail("it must be a kernel's name, on one line");
  const Item source = specification.at("KernelFile");
  table.sources = {find_kernel_file(source, folder, table.entry)};
  table.locate = [name](std::string_view key, std::string_view) {
    if (key == "source") return name + ": KernelSpecification.KernelFile";
    return name + (key == "entry" ? ": KernelSpecification.KernelName" : "");
  };
  KernelOptions& options = table.options;
  options.place = name;
  options.dialect = Dialect::kernel_tuner;

  const Values defaults = read_space(root.at("ConfigurationSpace"), options);
  read_language(specification, table.sources.front(), options);
  read_compiler_options(specification, folder, options);
  read_block(specification.at("LocalSize"), options);
  read_grid(specification, options);
  if (const auto shared = specification.find("SharedMemory"); shared && shared->text() != "0")
    options.shared = formula_in(*shared);
  read_arguments(specification, folder, options);
  options.defaults = valid_defaults(table, defaults);
  read_search(root, table);
  return table;
}

}  // namespace ktune::detail
