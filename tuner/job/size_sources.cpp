#include "tuner/job/size_sources.hpp"

#include <algorithm>

#include "core/work/expression/integer_program.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

std::vector<SizeSource> parameters_of_sizes(const Definition& definition,
                                            const Signature& signature) {
  const Rules& rules = definition.rules;
  if (rules.sizes.empty()) return {};
  const std::vector<FlatParameter> parameters = match_arguments(definition, signature);
  const Values no_config;
  const Problem no_problem;
  const Bindings macros(definition, no_config, no_problem);
  std::vector<SizeSource> sources;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const int listed = parameters[i].listed;
    const ArgumentRule none;
    const std::optional<Expression>& value = (listed < 0 ? none : rules.args[listed]).value;
    if (!value) {
      const auto size = std::ranges::find(rules.sizes, parameters[i].own_name());
      if (size != rules.sizes.end())
        sources.push_back({i, static_cast<std::size_t>(size - rules.sizes.begin())});
    } else if (const auto size = rules.size_named_by(*value)) {
      sources.push_back({i, *size});
    } else if (const auto program = IntegerProgram::compile(*value, rules.sizes, macros)) {
      if (const auto affine = program->as_affine(); affine && affine->scale != 0)
        sources.push_back({i, affine->input, affine->scale, affine->offset});
    }
  }
  return sources;
}

std::vector<SizeSource> size_sources(const Definition& definition, const Signature& signature) {
  const Rules& rules = definition.rules;
  std::vector<SizeSource> sources = parameters_of_sizes(definition, signature);
  std::array<bool, max_named_sizes> is_told{};
  for (const Expression& extent : rules.range) {
    if (const auto size = rules.size_named_by(extent)) is_told[*size] = true;
  }
  for (const SizeSource& source : sources) {
    if (source.is_bare()) is_told[source.size] = true;
  }
  std::erase_if(
      sources, [&](const SizeSource& source) { return !source.is_bare() && is_told[source.size]; });
  return sources;
}

}  // namespace ktune::detail
