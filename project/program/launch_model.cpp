#include "project/program/launch_model.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/text.hpp"

namespace ktune::detail {

std::string InferredParameter::title() const {
  if (!leaf.name.empty()) return leaf.name;
  return contains(block_names, name) ? fmt::format("the block's {}", name.back()) : name;
}

bool InferredParameter::changes(const TermLeaf& other) const {
  return (other.place == leaf.place && other.name == leaf.name) ||
         std::ranges::count(texts, other.place, &TiedText::place) != 0;
}

Values LaunchModel::present_values() const {
  Values values;
  for (const InferredParameter& parameter : parameters) values[parameter.name] = parameter.value;
  return values;
}

Term LaunchModel::grid(std::size_t axis) const {
  Term factor = Term::number(1);
  for (const InferredParameter& parameter : parameters) {
    if (contains(parameter.grid_axes, axis)) factor = product(factor, Term::name(parameter.name));
  }
  if (factor == Term::number(1)) return axes[axis].grid;
  const std::int64_t present = value_of(factor, present_values()).value_or(1);
  Values all = present_values();
  all.insert(sizes.begin(), sizes.end());
  const std::int64_t block = value_of(axes[axis].block, all).value_or(1);
  const std::int64_t common = std::gcd(present, block);
  return quotient_rounded_up(product(axes[axis].threads, Term::number(present / common)),
                             product(Term::number(block / common), factor));
}

std::string LaunchModel::entry() const {
  if (std::ranges::none_of(parameters, &InferredParameter::is_in_entry)) return kernel;
  std::vector<std::string> texts;
  for (const TemplateArgument& argument : template_arguments) {
    const std::string text = argument.term ? as_cpp(*argument.term) : argument.text;
    texts.push_back(argument.term && !argument.term->operands.empty() ? '(' + text + ')' : text);
  }
  return fmt::format("{}<{}>", kernel.substr(0, kernel.find('<')), join(texts));
}

void LaunchModel::drop(const std::string& name) {
  const Values fixed{{name, present_values().at(name)}};
  for (Axis& axis : axes) {
    for (Term* term : {&axis.block, &axis.grid, &axis.threads}) *term = with_values(*term, fixed);
  }
  shared = with_values(shared, fixed);
  for (auto& [index, term] : arguments) term = with_values(term, fixed);
  std::erase_if(arguments, [](const auto& each) { return each.second.kind == Term::Kind::number; });
  for (TemplateArgument& argument : template_arguments) {
    if (argument.term) argument.term = with_values(*argument.term, fixed);
  }
  for (InferredParameter& parameter : parameters) {
    for (HostCondition& each : parameter.host_conditions) each.term = with_values(each.term, fixed);
  }
  std::erase_if(parameters,
                [&](const InferredParameter& each) { return fixed.contains(each.name); });
}

}  // namespace ktune::detail
