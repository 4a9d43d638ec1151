#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/host/analysis.hpp"
#include "frontend/host/loops/names.hpp"

namespace ktune::detail::frontend::host {

/// Writes, for each kernel that it is sure of, a function that runs a whole block as loops over
/// threads. They all come after the source, and name what they use of it.
class Splitter {
 public:
  Splitter(const clang::ASTContext& context, Analysis& analysis, ExpandedSource& source)
      : analysis_(analysis), source_(source), names_(context) {}

  /// Defines __ktune_split_INDEX. Throws Refusal if the kernel must run as it is written.
  void split(const clang::FunctionDecl& function, std::size_t index);
  /// Lets the loops see the private members that they use, and returns their text.
  std::string finish();

 private:
  Analysis& analysis_;
  ExpandedSource& source_;
  Names names_;
};

}  // namespace ktune::detail::frontend::host
