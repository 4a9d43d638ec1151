#include "project/program/host_checks.hpp"

#include "base/text.hpp"
#include "project/program/terms.hpp"

namespace ktune::detail {

bool is_disturbed(const HostCheck& check, const Values& written, const ProgramFacts& facts,
                  std::span<const Values> launches) {
  const Term condition = with_values(check.condition, written);
  const auto fails_in = [&](Values sizes) {
    sizes.insert(facts.sizes.begin(), facts.sizes.end());
    return value_of(condition, sizes).value_or(0) == 0;
  };
  return fails_in({}) || std::ranges::any_of(launches, fails_in);
}

void add_host_scope(const ParameterFacts& parameter, const Values& written,
                    std::vector<std::string>& scope) {
  for (const HostCheck& check : parameter.host_checks) {
    const Term condition = with_values(check.condition, written);
    if (has_name(check.condition, parameter.name) && condition.kind != Term::Kind::number)
      add_once(scope, text_of(condition));
  }
}

}  // namespace ktune::detail
