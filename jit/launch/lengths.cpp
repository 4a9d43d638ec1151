#include "jit/launch/lengths.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compile/argument_options.hpp"
#include "core/work/source/language.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

Lengths::Lengths(const ArgumentTrees& trees)
    : definition_(trees.definition()), parameters_(trees.parameters()) {
  const Definition& definition = definition_;
  for (std::size_t i = 0; i < parameters_.size(); ++i) {
    const int listed = parameters_[i].listed;
    if (listed < 0) continue;
    const ArgumentRule& rule = definition.rules.args[listed];
    const std::optional<Expression>& count = rule.local ? rule.local : rule.count;
    if (!count || (!rule.local && !depends_on_configuration(definition, count->names()))) continue;
    const Type element =
        type_named(definition.options.args[listed].type).value_or(parameters_[i].type);
    lengths_.push_back({i, &*count, element.size});
  }
  if (lengths_.size() > most) {
    throw InputError(
        fmt::format("{}: at most {} arguments may have lengths that follow the configuration",
                    definition.place, most));
  }
}

bool Lengths::has(std::size_t parameter) const {
  return std::ranges::find(lengths_, parameter, &Length::parameter) != lengths_.end();
}

Lengths::Bytes Lengths::least_bytes(const ChosenConfig& chosen, const Problem& problem) const {
  Bytes least{};
  if (lengths_.empty()) return least;
  const Bindings bindings(definition_, *chosen.config, problem, chosen.shape);
  for (std::size_t i = 0; i < lengths_.size(); ++i) {
    if (bindings.can_evaluate(*lengths_[i].count))
      least[i] = bindings.count(*lengths_[i].count) * lengths_[i].element_bytes;
  }
  return least;
}

bool Lengths::are_met(const Bytes& least, Arguments flat) const {
  for (std::size_t n = 0; n < lengths_.size(); ++n) {
    const Argument& given = flat[lengths_[n].parameter];
    if (given.kind == Parameter::Kind::buffer && given.bytes < least[n] && given.data != nullptr)
      return false;
  }
  return true;
}

void Lengths::enforce(const Bytes& least, const Values& config, Arguments arguments,
                      std::size_t* sizes) const {
  for (std::size_t n = 0; n < lengths_.size(); ++n) {
    const auto& [i, count, element_bytes] = lengths_[n];
    if (arguments[i].kind == Parameter::Kind::local) {
      sizes[i] = std::max(sizes[i], least[n]);
    } else if (arguments[i].kind == Parameter::Kind::buffer && arguments[i].bytes < least[n] &&
               arguments[i].data != nullptr) {
      throw InputError(
          fmt::format("{}: with {}, \"{}\" needs {} elements ({}), but has {}. Size it from plan()",
                      definition_.label(), to_string(config), parameters_[i].name,
                      least[n] / element_bytes, count->text(), arguments[i].bytes / element_bytes));
    }
  }
}

}  // namespace ktune::detail
