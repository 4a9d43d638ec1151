#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/inspect/declarations.hpp"
#include "core/inspect/lexer.hpp"

namespace ktune::detail::inspect {

/// The tokens that define each name in the user's files, on every branch of every #if, since
/// another configuration may take another branch. Scopes are ignored.
class SourceIndex {
 public:
  /// Some tokens, with the conditions of the #if groups that they are in or hold.
  struct Definition {
    std::vector<Tokens> parts;
    Tokens macro_parameters;
    bool is_kernel = false;
    std::vector<std::string> includes;  ///< The paths of the files that it includes.
  };

  using Names = std::unordered_multimap<std::string, const Definition*>;

  /// Operators are used without being named, so all have this name.
  static constexpr const char* operators = "operator";

  /// It points into the request and the unit.
  SourceIndex(const InspectRequest& request, const Unit& unit, const Declarations& declarations);

  /// Each file is in it too, as a whole, under its path.
  const Names& names() const { return names_; }

  /// The declarations that cover a position.
  std::vector<const Definition*> at(Position position) const;

 private:
  struct Group {
    std::size_t parent = 0;
    std::vector<Tokens> conditions;
  };

  struct File {
    std::string_view text;
    std::vector<Token> tokens;
    std::vector<Token> code;          ///< The tokens outside directives.
    std::vector<std::size_t> groups;  ///< For each of `code`, the innermost group.
    std::vector<bool> declared;       ///< For each of `code`, whether clang saw a declaration.
    std::vector<Tokens> pragmas;
    std::multimap<const char*, std::string> includes;
    std::vector<std::pair<std::string_view, const Definition*>> declarations;
  };

  File& add_file(const std::string& path, std::string_view text);
  void add_directive(File& file, Tokens line, std::size_t& group);
  void add_declaration(File& file, CXCursor cursor, Language language);
  void add_leftovers(File& file);
  Definition& define(const File& file, std::size_t begin, std::size_t end);
  void add_conditions(Definition& definition, std::size_t group) const;

  std::map<std::string, File> files_;
  std::vector<Group> groups_{1};  ///< The first stands for no group.
  std::deque<Definition> definitions_;
  Names names_;
};

}  // namespace ktune::detail::inspect
