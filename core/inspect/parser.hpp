#pragma once

#include <set>

#include "core/inspect/unit.hpp"

namespace ktune::detail::inspect {

/// Parses one request, perhaps several times, and learns how the prelude must give way to it.
class Parser {
 public:
  explicit Parser(const InspectRequest& request);

  /// Parses the source with `tail` after it.
  Unit parse(const std::string& tail);

 private:
  bool drop_clashes(const Unit& unit);
  bool allow_pipes(const Unit& unit);
  bool declare_unknown(const Unit& unit);

  const InspectRequest& request_;
  std::vector<std::string> arguments_;
  std::set<std::string> declared_;
  std::vector<UnitFile> files_;  ///< The source, the prelude, then the headers.
};

}  // namespace ktune::detail::inspect
