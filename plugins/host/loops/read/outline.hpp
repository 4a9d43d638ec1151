#pragma once

#include <map>
#include <set>

#include "plugins/host/loops/tree.hpp"

namespace ktune::plugin::host::loops {

using Names = std::set<std::string, std::less<>>;

/// Whether a name is that of a barrier or a warp operation.
bool is_wait(std::string_view name);
bool is_pure_built_in(std::string_view name);
bool has_any(const Names& names, Choices choices);
bool has_wait(const Names& names);
bool reads_index(const Names& names);

/// The definition of a function outside any class.
struct Definition {
  std::string name;
  std::string space;  ///< The namespaces around it.
  bool is_template = false;
  Code template_parameters, result, parameters, body;
  std::size_t end = 0;  ///< The offset in the source of what follows it.
};

/// What a source declares outside its functions, by unqualified name. Where two things share a
/// name, each answer is the more cautious one.
class Outline {
 public:
  explicit Outline(const Code& source);

  /// Null unless exactly one function has this name, and it has no specialisation.
  const Definition* only_definition(std::string_view name) const;
  /// Whether a function of this name is defined after one offset and before another.
  bool is_defined_between(std::string_view name, std::size_t first, std::size_t last) const;

  /// The words in `code`, and in the functions that it names, and in those that they name.
  Names reach(const Code& code) const;
  /// What classes and operators reach. Any code may run them without naming them.
  const Names& hidden_reach() const { return hidden_reach_; }
  /// What is reached by the functions whose addresses the named ones may take.
  Names reach_by_address(const Names& names) const;
  std::vector<const Definition*> definitions(const Names& names) const;

  /// The sort of the type that these specifiers name.
  Sort sort_of(const Code& specifiers) const;
  bool is_type(std::string_view name) const { return types_.contains(name); }
  bool is_mutable(std::string_view name) const { return mutables_.contains(name); }
  bool is_whole_constant(std::string_view name) const;
  bool is_array_member(std::string_view name) const { return array_members_.contains(name); }
  /// Whether a function or class of this name may keep or change what it is given.
  bool borrows(std::string_view name) const { return borrowers_.contains(name); }
  bool borrows_any(const Code& code) const;
  bool changes(std::string_view name) const { return changers_.contains(name); }
  /// Whether a function's result follows from its arguments, and is all that it does.
  bool is_pure(std::string_view name, int depth = 0) const;

 private:
  std::size_t read_item(const Code& source, std::size_t begin, const std::string& space);
  void note_function(const Code& item, std::size_t parameters, const std::string& space);
  void hide(const Code& item);
  void note_other(const Code& item);
  void note_variables(const Code& item);
  void note_references(const Code& item);

  std::multimap<std::string, Definition, std::less<>> functions_;
  std::map<std::string, Sort, std::less<>> types_, constants_;
  Names specialised_, mutables_, array_members_, borrowers_, changers_, hidden_reach_;
  Code hidden_;
};

}  // namespace ktune::plugin::host::loops
