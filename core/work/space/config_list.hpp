#pragma once

#include <cstddef>
#include <cstdint>
#include <ktune/kernel.hpp>
#include <optional>
#include <span>
#include <vector>

namespace ktune::detail {

/// A list of configurations, in little memory. Each is known by its index in the list.
struct ConfigList {
  /// For each parameter, the index of its value.
  using Position = std::span<const std::uint32_t>;

  std::vector<Choice>
      parameters;  ///< Some may have one value, or values that no configuration takes.
  std::vector<std::uint32_t> positions;  ///< Those of all configurations, one after the other.
  std::size_t count = 0;

  void add(Position position) {
    positions.insert(positions.end(), position.begin(), position.end());
    ++count;
  }
  Position operator[](std::size_t index) const {
    return Position(positions).subspan(index * parameters.size(), parameters.size());
  }
  Values config(std::size_t index) const;
  /// Nothing if the configuration has other parameters, or a value that is not listed.
  std::optional<std::vector<std::uint32_t>> position_of(const Values& config) const;
};

}  // namespace ktune::detail
