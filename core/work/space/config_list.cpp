#include "core/work/space/config_list.hpp"

#include <algorithm>

namespace ktune::detail {

Values ConfigList::config(std::size_t index) const {
  Values values;
  const Position position = (*this)[index];
  for (std::size_t i = 0; i < parameters.size(); ++i)
    values.emplace(parameters[i].name, parameters[i].values[position[i]]);
  return values;
}

std::optional<std::vector<std::uint32_t>> ConfigList::position_of(const Values& config) const {
  if (config.size() != parameters.size()) return std::nullopt;
  std::vector<std::uint32_t> position;
  for (const Choice& parameter : parameters) {
    const auto chosen = config.find(parameter.name);
    if (chosen == config.end()) return std::nullopt;
    const auto value = std::ranges::find(parameter.values, chosen->second);
    if (value == parameter.values.end()) return std::nullopt;
    position.push_back(static_cast<std::uint32_t>(value - parameter.values.begin()));
  }
  return position;
}

}  // namespace ktune::detail
