#include "project/program/host_checks.hpp"

#include "base/text.hpp"
#include "core/work/expression/expression.hpp"

namespace ktune::detail {

bool is_disturbed(const HostCheck& check, const Values& written, const ProgramFacts& facts,
                  std::span<const Values> launches) {
  try {
    const Expression condition(check.condition, {});
    const auto fails_in = [&](const Values& launch) {
      Values all = written;
      all.insert(launch.begin(), launch.end());
      all.insert(facts.sizes.begin(), facts.sizes.end());
      return !condition.holds(ValuesScope(all));
    };
    return fails_in({}) || std::ranges::any_of(launches, fails_in);
  } catch (const InputError&) {
    return true;
  }
}

void add_host_scope(const ParameterFacts& parameter, const Values& written,
                    std::vector<std::string>& scope) {
  for (const HostCheck& check : parameter.host_checks) {
    const std::string text = with_numbers(check.condition, written);
    if (text != check.condition && !Expression(text, {}).names().empty()) add_once(scope, text);
  }
}

}  // namespace ktune::detail
