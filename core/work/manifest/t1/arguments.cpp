#include "core/work/manifest/t1/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/typed.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail::t1 {
namespace {

/// In a size, ProblemSize is a list, and so is a parameter that is indexed or is all that a
/// function such as max is given.
Formula with_lists(const Item& item, const std::vector<Item>& problem,
                   const KernelOptions& options) {
  const std::string text = item.text();
  const auto replace = [&](std::string_view word, std::size_t at) -> std::optional<std::string> {
    std::vector<std::string> items;
    const auto parameter = std::ranges::find(options.tune, word, &Choice::name);
    const std::string_view before = trim(std::string_view(text).substr(0, at));
    const std::string_view after = trim(std::string_view(text).substr(at + word.size()));
    const bool reduced =
        after.starts_with(')') && (before.ends_with("max(") || before.ends_with("min(") ||
                                   before.ends_with("len(") || before.ends_with("sum("));
    if (word == "ProblemSize" && !problem.empty()) {
      for (const Item& extent : problem) items.push_back(extent.text());
      if (items.size() == 1 && !after.starts_with('[') && !reduced)
        return '(' + items.front() + ')';
    } else if (parameter != options.tune.end() && (reduced || after.starts_with('['))) {
      for (const Value& value : parameter->values) items.push_back(value.text());
    } else {
      return std::nullopt;
    }
    return '[' + join(items) + ']';
  };
  return {replace_words(text, replace), item.place()};
}

/// Sets the element type, and returns how many of those one of the file's elements holds.
std::uint32_t read_type(const Item& item, ArgumentOptions& argument) {
  std::string name = item.word("Type");
  if (name == "custom") {
    argument.type = "uint8";
    const Item size = item.at("TypeSize");
    if (size.count() == 0 || size.count() > UINT32_MAX) size.fail("it must be a number of bytes");
    return static_cast<std::uint32_t>(size.count());
  }
  std::uint32_t lanes = 1;
  for (const std::string scalar : {"half", "float", "double"}) {
    for (const std::uint32_t count : {2, 4, 8, 16}) {
      if (name != scalar + std::to_string(count)) continue;
      name = scalar;
      lanes = count;
    }
  }
  if (!type_named(name)) item.at("Type").fail(fmt::format("there is no type \"{}\"", name));
  argument.type = name;
  return lanes;
}

std::string fill_type(const Item& item) {
  return item.word("FillType",
                   {"Constant", "Random", "Generator", "Script", "BinaryRaw", "BinaryHDF"});
}

/// Reads a FillType that gives the same contents everywhere.
void read_contents(const Item& item, const fs::path& folder, ArgumentOptions& argument,
                   Formula& formula, fs::path& file) {
  const std::string kind = fill_type(item);
  if (kind == "constant") {
    formula = formula_in(item.at("FillValue"));
  } else if (kind == "generator") {
    formula = formula_in(item.at("DataSource"));
  } else if (kind == "binaryraw") {
    const Item source = item.at("DataSource");
    file = typed_path(folder, source.text(), source.place());
    argument.raw_files = true;
  } else {
    item.at("FillType")
        .fail(fmt::format("\"{}\" cannot be used here; store the data in a file, and use BinaryRaw",
                          item.at("FillType").text()));
  }
}

void read_fill(const Item& item, const fs::path& folder, ArgumentOptions& argument) {
  const std::string kind = fill_type(item);
  const std::optional<Item> value = item.find("FillValue");
  if (kind == "random") {
    const Value bound = value && value->number() != 0 ? value->value() : Value(1);
    argument.fill_min = bound.real() < 0 ? bound : Value(0);
    argument.fill_max = bound.real() < 0 ? Value(0) : bound;
  } else if (kind.empty() || kind == "constant") {
    argument.fill_min = value ? value->value() : Value(0);
  } else {
    read_contents(item, folder, argument, argument.fill_formula, argument.fill_file);
  }
}

void read_reference(const Item& item, const fs::path& folder, KernelOptions& options) {
  item.check_keys({"TargetName", "FillType", "FillValue", "DataSource", "ValidationMethod",
                   "ValidationThreshold"},
                  {"Name", "RandomSeed"});
  const Item target = item.at("TargetName");
  const auto argument = std::ranges::find(options.args, target.text(), &ArgumentOptions::name);
  if (argument == options.args.end())
    target.fail(fmt::format("there is no argument \"{}\"", target.text()));
  read_contents(item, folder, *argument, argument->expect_formula, argument->expect);
  if (const std::optional<Item> threshold = item.find("ValidationThreshold")) {
    const bool relative =
        item.word("ValidationMethod",
                  {"AbsoluteDifference", "SideBySideComparison", "SideBySideRelativeComparison"}) ==
        "sidebysiderelativecomparison";
    if (threshold->number() < 0) threshold->fail("it cannot be negative");
    argument->rtol = relative ? threshold->number() : 0;
    argument->atol = relative ? 0 : threshold->number();
  }
}

}  // namespace

void read_arguments(const Item& specification, const fs::path& folder, KernelOptions& options) {
  const std::vector<Item> problem = specification.list("ProblemSize");
  for (const Item& item : specification.list("Arguments")) {
    item.check_keys({"Name", "Type", "TypeSize", "Size", "MemoryType", "MemType", "FillType",
                     "FillValue", "DataSource"},
                    {"AccessType", "Output", "RandomSeed"});
    const std::optional<Item> name = item.find("Name");
    ArgumentOptions argument{
        .name = name ? name->text() : fmt::format("number {}", options.args.size() + 1),
        .place = item.place()};
    const std::string memory = item.word("MemoryType", {"Scalar", "Vector", "Local", "Symbol"});
    if (memory == "scalar") {
      argument.value = with_lists(item.at("FillValue"), problem, options);
    } else if (!memory.empty()) {
      const std::uint32_t lanes = read_type(item, argument);
      Formula count = memory == "symbol" && !item.find("Size")
                          ? Formula(1)
                          : with_lists(item.at("Size"), problem, options);
      if (lanes > 1) count.text = fmt::format("({}) * {}", count.text, lanes);
      (memory == "local" ? argument.local : argument.count) = count;
      if (memory != "local") read_fill(item, folder, argument);
    } else {
      item.fail("it has no MemoryType");
    }

    // In CUDA, local memory is no argument but the launch's dynamic shared memory.
    if (memory == "local" && options.language != Language::opencl) {
      options.shared = {
          fmt::format("{} + ({}) * {}", options.shared.empty() ? "0" : options.shared.text,
                      argument.local.text, type_named(argument.type).value_or(Type()).size),
          item.place()};
      continue;
    }
    const bool constant = memory == "vector" && item.word("MemType") == "constant" &&
                          options.language != Language::opencl;
    if (memory == "symbol" || constant) options.variables.push_back(argument);
    if (memory == "symbol") continue;
    argument.position = static_cast<std::uint32_t>(options.args.size());
    options.args.push_back(std::move(argument));
  }
  for (const Item& item : specification.list("ReferenceArguments"))
    read_reference(item, folder, options);
}

}  // namespace ktune::detail::t1
