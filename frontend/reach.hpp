#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// Follows what kernels can reach. Where Clang could not read some text, or another configuration
/// may take another branch of an #if, it goes by the names there, and errs towards reaching.
class Reach {
 public:
  explicit Reach(const Parsed& parsed) : parsed_(parsed) {}

  /// Sets the kernel's facts. `naming` is any other text that its name is made of. Gives the device
  /// variables that it reaches.
  std::vector<const clang::VarDecl*> trace(const clang::FunctionDecl& function,
                                           const clang::Decl* naming, Signature& kernel);

  /// The text of the user's assembly statements that were reached so far.
  const std::set<std::string>& assembly() const { return assembly_; }

 private:
  /// What one declaration does itself, and what it leads to.
  struct Summary {
    Signature facts;
    std::vector<const clang::Decl*> next;
  };
  class Reader;

  const Summary& summary_of(const clang::Decl& declaration);
  /// The user's declarations outside functions' bodies.
  const std::multimap<std::string_view, const clang::Decl*>& by_name();
  /// The branches that were not taken and lie outside declarations, by the names that they may
  /// define.
  const std::multimap<std::string, Span, std::less<>>& other_branches();

  const Parsed& parsed_;
  std::map<const clang::Decl*, Summary> summaries_;
  std::optional<std::multimap<std::string_view, const clang::Decl*>> by_name_;
  std::optional<std::multimap<std::string, Span, std::less<>>> other_branches_;
  std::set<std::string> assembly_;
};

}  // namespace ktune::detail::frontend
