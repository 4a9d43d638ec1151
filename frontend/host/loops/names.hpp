#pragma once

#include <functional>
#include <map>
#include <set>

#include "frontend/host/loops/tree.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend::host {

Sort sort_of(clang::QualType type);
inline clang::QualType type_of(const clang::TypeDecl& declared) {
  return declared.getASTContext().getTypeDeclType(&declared);
}

/// Names types, functions and variables so that they mean the same at the end of the source, where
/// the loops are. They are members of a class, __ktune_loops, which also holds the aliases of types
/// and the copies of local ones. Throws Refusal for what cannot be named there.
class Names {
 public:
  /// Gives the members of the copy, called `name`, of a type that is local to a function.
  using Copier = std::function<std::string(const clang::RecordDecl&, const std::string& name)>;

  explicit Names(const clang::ASTContext& context) : context_(context) {}

  /// One name, followed by any qualifiers.
  std::string type(clang::QualType type);
  /// One name, which has no const.
  std::string plain_type(clang::QualType type);
  /// A new name for the type that is spelled so.
  std::string alias(const std::string& text);
  /// With its scopes.
  std::string name(const clang::NamedDecl& declaration);
  /// What follows the object of a member function.
  std::string member(const clang::NamedDecl& declaration);
  /// Exactly this overload.
  std::string function(const clang::FunctionDecl& function);
  /// Notes that the loops use it, since it may be private.
  void use(const clang::NamedDecl& declaration);

  Copier copy_members;
  std::string members;      ///< Of the class.
  std::string definitions;  ///< Which follow the class.
  /// The classes whose friend it must be.
  std::set<const clang::CXXRecordDecl*> friends;

 private:
  std::string spell(const clang::Type& type);
  std::string tag(const clang::TagDecl& tag);
  std::string copy(const clang::TagDecl& tag);
  std::string arguments(llvm::ArrayRef<clang::TemplateArgument> list);
  std::string argument(const clang::TemplateArgument& argument);
  std::string new_alias() { return "__type_" + std::to_string(alias_count_++); }

  const clang::ASTContext& context_;
  std::map<const clang::Type*, std::string> aliases_;
  int alias_count_ = 0, depth_ = 0;
};

/// As a literal of the type, which is named so.
std::string integer_text(const llvm::APSInt& value, const std::string& type);

}  // namespace ktune::detail::frontend::host
