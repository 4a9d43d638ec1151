#pragma once

// What a source's tokens show before it is parsed.

#include "core/work/source/inspection.hpp"
#include "frontend/precision/spelling.hpp"

namespace ktune::detail::frontend {

struct Hints {
  /// The convertible words that occur.
  Words words;
  /// Those that stand where a name could be declared.
  Words perhaps_declared;
  /// Those that are the source's own macros, with other meanings than the usual ones.
  Words own_macros;
  /// Whether a typed tree could find anything. Most sources have nothing of the kind, and are
  /// spared a second parse.
  bool needs_review = false;
};

Hints hints_of(const InspectRequest& request, const Spelling& spelling);

}  // namespace ktune::detail::frontend
