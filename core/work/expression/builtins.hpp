#pragma once

#include <optional>

#include "core/work/expression/workspace.hpp"

namespace ktune::detail::expr {

/// A function that expressions can call.
struct Builtin {
  std::string_view name;
  Datum (*call)(std::span<const Datum> arguments, Workspace& workspace);
  std::size_t least_arguments;
  std::size_t most_arguments;
  bool takes_generator = false;
  std::optional<bool> stops_at;  ///< The truth of the item after which a generator is not read.
  bool in_math = false;
};

/// Throws a Fault at `name`, which lies in the expression's text, if there is no such function.
const Builtin& find_builtin(std::string_view name, bool in_math);

/// Throws a Fault at `at` unless the function takes that many arguments.
void check_arguments(const Builtin& builtin, std::size_t count, std::string_view at);

}  // namespace ktune::detail::expr
