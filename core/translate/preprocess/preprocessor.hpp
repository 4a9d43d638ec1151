#pragma once

#include <set>
#include <string>

#include "core/translate/tokens.hpp"
#include "core/work/source/unit.hpp"

namespace ktune::detail::translate {

struct Preprocessed {
  Tokens tokens;
  std::set<std::string> files;  ///< What the tokens' places refer to, as #line spells them.
};

/// Runs C's preprocessor over `built_in` and then the unit. The compilers that get a translation
/// have none that can be called alone.
Preprocessed preprocess(std::string_view built_in, const Unit& unit);

}  // namespace ktune::detail::translate
