#include "frontend/host/host_code.hpp"

#include <clang/AST/DeclFriend.h>

#include <algorithm>
#include <map>

#include "frontend/host/library.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Range = ExpandedSource::Range;
namespace tok = clang::tok;

/// A declaration at the level of a namespace, or a member that takes no room in its class.
struct Item {
  const clang::Decl* declaration;
  Range tokens;
  bool is_needed = false, is_dropped = false;
  std::set<std::size_t> mentions;  ///< Other items.
  /// Those whose names it has where the tree shows no meaning. Clang leaves the uses of an invalid
  /// declaration out of the tree, and reports none of them.
  std::set<std::size_t> guesses;
};

const clang::Decl* without_template(const clang::Decl* declaration) {
  if (const auto* befriended = dyn_cast<clang::FriendDecl>(declaration))
    declaration =
        befriended->getFriendDecl() != nullptr ? befriended->getFriendDecl() : declaration;
  const auto* pattern = dyn_cast<clang::TemplateDecl>(declaration);
  return pattern != nullptr && pattern->getTemplatedDecl() != nullptr ? pattern->getTemplatedDecl()
                                                                      : declaration;
}

/// A source may refuse a configuration this way.
bool is_false_assertion(const clang::Decl& declaration) {
  const auto* assertion = dyn_cast<clang::StaticAssertDecl>(&declaration);
  return assertion != nullptr && assertion->isFailed() && assertion->getAssertExpr() != nullptr &&
         !assertion->getAssertExpr()->containsErrors();
}

/// Whether a name that Clang does not know may come from a header that nvcc or hipcc would read.
bool is_librarys_name(const ExpandedSource& source, std::size_t at) {
  constexpr std::string_view prefixes[] = {"cu", "CU",  "hip", "HIP",   "nccl",
                                           "nv", "roc", "std", "thrust"};
  while (at >= 2 && source.kind(at - 1) == tok::coloncolon &&
         source.kind(at - 2) == tok::identifier)
    at -= 2;
  return std::ranges::any_of(
      prefixes, [&](std::string_view prefix) { return source.spelling(at).starts_with(prefix); });
}

class HostCode {
 public:
  HostCode(const ParsedSource& parsed, ExpandedSource& source) : parsed_(parsed), source_(source) {
    for (const clang::FunctionDecl* function : parsed.analysis.reached()) {
      const clang::FunctionDecl* pattern = function->getTemplateInstantiationPattern();
      reached_.insert((pattern != nullptr ? pattern : function)->getCanonicalDecl());
    }
    for (const clang::Decl* declaration : parsed.declarations) add(declaration);
  }

  /// An error outside the bodies of functions may be a slip as well as a sign of host code.
  bool is_program() const {
    return std::ranges::any_of(items_, [&](const Item& item) {
      const auto* function = dyn_cast<clang::FunctionDecl>(item.declaration);
      if (function == nullptr || item.is_needed) return false;
      const std::size_t body = opening_brace_of(item.tokens);
      return function->isMain() ||
             has_error({is_for_device(item) ? item.tokens.first : body, item.tokens.last});
    });
  }

  bool has_error(Range range) const {
    return std::ranges::any_of(parsed_.errors, [&](std::size_t at) {
      return at >= range.first && at <= range.last && !is_erased(at);
    });
  }

  void drop() {
    for (Item& item : items_) {
      if (!item.is_needed && (parsed_.has_all_kernels || has_error(item.tokens))) empty_body(item);
    }
    note_owners();
    for (std::size_t index = 0; index < items_.size(); ++index) note_mentions(index);
    note_guesses();
    do {
      spread(&Item::mentions, [](Item& user, Item& used) {
        return user.is_needed && !std::exchange(used.is_needed, true);
      });
    } while (keep_alternatives() || keep_guesses());
    erase_faulty();
    const auto follow = [&](Item& user, Item& used) {
      if (!used.is_dropped || user.is_dropped || user.is_needed) return false;
      erase(user);
      return user.is_dropped;
    };
    do {
      spread(&Item::mentions, follow);
    } while (spread(&Item::guesses, follow));
    erase_strays();
  }

 private:
  static bool is_for_device(const Item& item) {
    return mark_on(*item.declaration, "ktune_device") != nullptr;
  }
  static bool is_a_kernel(const Item& item) {
    return mark_on(*item.declaration, "ktune_kernel") != nullptr;
  }
  static std::string_view name_of(const Item& item) {
    const auto* named = dyn_cast<clang::NamedDecl>(item.declaration);
    return named == nullptr ? std::string_view() : identifier_of(*named);
  }

  void add(const clang::Decl* given) {
    const clang::Decl* declaration = without_template(given);
    const std::optional<Range> range = source_.range_of(given->getSourceRange());
    if (!range || declaration->isImplicit()) return;
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    Item item{declaration, extent_of(*range, function != nullptr)};
    // Nothing reaches a static member through a type that is still a template's parameter.
    if (variable != nullptr && variable->getLexicalDeclContext()->isRecord() &&
        (variable->isTemplated() || !has_error(item.tokens) ||
         isa<clang::ClassTemplateSpecializationDecl>(variable->getDeclContext())))
      return;
    item.is_needed = (function != nullptr && reached_.contains(function->getCanonicalDecl())) ||
                     (variable != nullptr && parsed_.analysis.is_reached(*variable)) ||
                     name_of(item).starts_with("__ktune_kernel_") ||
                     is_false_assertion(*declaration) ||
                     (!parsed_.has_all_kernels && (is_for_device(item) || is_a_kernel(item)));
    items_.push_back(item);
    const auto* record = dyn_cast<clang::CXXRecordDecl>(declaration);
    if (record == nullptr || !record->isThisDeclarationADefinition()) return;
    for (const clang::Decl* member : record->decls()) {
      if (isa<clang::FunctionDecl, clang::CXXRecordDecl, clang::VarDecl>(without_template(member)))
        add(member);
    }
  }

  void erase_faulty() {
    for (Item& item : items_) {
      if (item.is_needed) continue;
      const auto* variable = dyn_cast<clang::VarDecl>(item.declaration);
      const auto* function = dyn_cast<clang::FunctionDecl>(item.declaration);
      // Its constructor would run when the binary is loaded.
      const bool runs = variable != nullptr && !variable->isTemplated() &&
                        ((variable->hasInit() && !variable->hasConstantInitialization()) ||
                         variable->getType().isDestructedType() != clang::QualType::DK_none);
      // A class whose member has the error is mended by dropping that.
      if (((function != nullptr || variable != nullptr) && has_error(item.tokens)) ||
          (function != nullptr && function->isMain()) || (runs && !is_for_device(item)))
        erase(item);
    }
    for (Item& item : items_) {
      if (!item.is_needed && has_error(item.tokens)) erase(item);
    }
  }

  /// What has no declaration in the tree: an explicit instance of a function, and what Clang could
  /// not read, such as a variable of a library's template.
  void erase_strays() {
    const std::set<std::string> needed = needed_words();
    std::set<std::string_view> dropped;
    for (const Item& item : items_) {
      if (item.is_dropped && !name_of(item).empty()) dropped.insert(name_of(item));
    }
    const std::set<std::size_t> errors(parsed_.errors.begin(), parsed_.errors.end());
    for (std::size_t at = 0; at < source_.size(); ++at) {
      if (owners_[at] != nullptr || is_erased(at) ||
          (!errors.contains(at) && source_.kind(at) != tok::kw_template))
        continue;
      const Range range = extent_of({at, at}, true);
      const bool has_body = opening_brace_of(range) <= range.last;
      bool follows = false, holds_needed = false;
      for (std::size_t inner = range.first; inner <= range.last; ++inner) {
        follows |= !has_body && dropped.contains(source_.spelling(inner));
        holds_needed |= owners_[inner] != nullptr && owners_[inner]->is_needed;
      }
      if (holds_needed) continue;
      if (has_error(range) ? !may_be_alternative(range, needed) : follows) source_.erase(range);
    }
  }

  /// What keep_alternatives asks of an item, for tokens that make none.
  bool may_be_alternative(Range range, const std::set<std::string>& needed) const {
    const bool is_template = source_.kind(range.first) == tok::kw_template;
    const std::size_t body = opening_brace_of(range);
    if (is_template ? source_.kind(range.first + 1) != tok::less : body > range.last) return false;
    bool is_device = false, is_named = false;
    std::size_t attribute_end = 0;
    for (std::size_t at = range.first; at < body; ++at) {
      const std::string& word = source_.spelling(at);
      if (word == "\"ktune_kernel\"") return true;
      is_device |= word == "\"ktune_device\"";
      if (source_.kind(at) == tok::kw___attribute) attribute_end = source_.partner_of(at + 1) + 1;
      if (at < attribute_end) continue;
      if (source_.kind(at) == tok::l_paren && source_.kind(at - 1) != tok::kw_decltype) break;
      const tok::TokenKind next = source_.kind(at + 1);
      is_named |= (is_device && source_.kind(at) == tok::kw_operator) ||
                  (source_.kind(at) == tok::identifier && needed.contains(word) &&
                   (next == tok::less || next == tok::l_paren));
    }
    return is_named && (is_device || is_template);
  }

  std::set<std::string> needed_words() const {
    std::set<std::string> words;
    for (const Item& item : items_) {
      for (std::size_t at = item.tokens.first; item.is_needed && at <= item.tokens.last; ++at)
        words.insert(source_.spelling(at));
    }
    return words;
  }

  /// An overload or a specialisation that Clang could not read is never chosen, and so never
  /// reached. Without it the kernel would quietly use another, so its errors must stay. So must a
  /// kernel's. Returns whether it found more to keep.
  bool keep_alternatives() {
    const std::set<std::string> words = needed_words();
    bool found = false;
    for (Item& item : items_) {
      if (!isa<clang::NamedDecl>(item.declaration) || item.is_needed || item.is_dropped) continue;
      const bool is_alternative = isa<clang::FunctionDecl>(item.declaration)
                                      ? is_for_device(item)
                                      : source_.kind(item.tokens.first) == tok::kw_template;
      item.is_needed =
          is_a_kernel(item) ||
          (is_alternative && (name_of(item).empty() || words.contains(std::string(name_of(item)))));
      found |= item.is_needed;
    }
    return found;
  }

  /// The same for an invalid variable or function, which may hide one of an outer scope.
  bool keep_guesses() {
    return spread(&Item::guesses, [](Item& user, Item& used) {
      return user.is_needed && used.declaration->isInvalidDecl() &&
             isa<clang::VarDecl, clang::FunctionDecl>(used.declaration) &&
             !std::exchange(used.is_needed, true);
    });
  }

  /// Past the range if it has none.
  std::size_t opening_brace_of(Range range) const {
    while (range.first <= range.last && source_.kind(range.first) != tok::l_brace) ++range.first;
    return range.first;
  }

  bool is_erased(std::size_t at) const { return source_.spelling(at).empty(); }

  /// With the attributes before it, and up to its semicolon or the end of its body.
  Range extent_of(Range range, bool may_have_body) const {
    constexpr tok::TokenKind borders[] = {tok::semi, tok::l_brace, tok::r_brace, tok::colon,
                                          tok::eof};
    while (std::ranges::count(borders, source_.kind(range.first - 1)) == 0) --range.first;
    const auto ends = [&](std::size_t at) {
      return source_.kind(at) == tok::semi || at + 1 >= source_.size() ||
             (may_have_body && source_.kind(at) == tok::r_brace);
    };
    while (!ends(range.last)) {
      range.last = source_.partner_of(range.last);
      if (!ends(range.last)) ++range.last;
    }
    return range;
  }

  /// The function stays declared, since a template may ask whether it is.
  void empty_body(Item& item) {
    const auto* function = dyn_cast<clang::FunctionDecl>(item.declaration);
    if (function == nullptr || !function->doesThisDeclarationHaveABody() ||
        function->getBody() == nullptr)
      return;
    std::optional<Range> body = source_.range_of(function->getBody()->getSourceRange());
    const bool may_be_evaluated =
        function->isConstexpr() ||
        function->getDeclaredReturnType()->getContainedAutoType() != nullptr;
    if (!body || function->isDefaulted() || may_be_evaluated) return;
    const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(function);
    if (constructor != nullptr && constructor->isOutOfLine()) return erase(item);
    if (constructor != nullptr) {
      // Its members' initialisers go too.
      std::size_t at = source_.index_of(constructor->getLocation()).value_or(body->first);
      while (at < body->first && source_.kind(at) != tok::colon) at = source_.partner_of(at) + 1;
      body->first = std::min(at, body->first);
    }
    source_.erase(*body);
    source_.replace(body->last, constructor != nullptr ? ";" : "{ __builtin_trap(); }");
    emptied_.insert(function->getBody());
  }

  void erase(Item& item) {
    // One statement may declare several things.
    const auto is_shared_with = [&](const Item& other) {
      return other.is_needed && other.tokens.first == item.tokens.first;
    };
    if (std::ranges::any_of(items_, is_shared_with)) return;
    source_.erase(item.tokens);
    for (Item& other : items_)
      other.is_dropped |=
          other.tokens.first >= item.tokens.first && other.tokens.last <= item.tokens.last;
  }

  void note_owners() {
    owners_.resize(source_.size());
    for (Item& item : items_) {
      for (std::size_t at = item.tokens.first; at <= item.tokens.last && at < owners_.size(); ++at)
        owners_[at] = &item;
    }
  }

  void note_mentions(std::size_t index) {
    const clang::Decl& declaration = *items_[index].declaration;
    const auto mention = [&](const clang::Decl* used) {
      const auto at = used == nullptr ? std::nullopt : source_.index_of(used->getLocation());
      if (const Item* item = at ? owners_[*at] : nullptr)
        items_[index].mentions.insert(item - items_.data());
    };
    if (declaration.getDeclContext()->isRecord())
      mention(llvm::cast<clang::Decl>(declaration.getDeclContext()));
    mention(declaration.getPreviousDecl());
    Visitor visitor;
    visitor.declaration = [&](const clang::Decl& inner) {
      if (const auto* imported = dyn_cast<clang::UsingDecl>(&inner)) {
        for (const clang::UsingShadowDecl* each : imported->shadows())
          mention(each->getTargetDecl());
      }
      // A member function is an item of its own.
      return &inner == &declaration || !isa<clang::CXXRecordDecl>(declaration) ||
             !isa<clang::FunctionDecl>(inner);
    };
    visitor.statement = [&](const clang::Stmt& inner) {
      if (const auto* name = dyn_cast<clang::DeclRefExpr>(&inner)) mention(name->getDecl());
      if (const auto* member = dyn_cast<clang::MemberExpr>(&inner))
        mention(member->getMemberDecl());
      return !emptied_.contains(&inner);
    };
    visitor.type = [&](const clang::Type& type) {
      if (const auto* alias = dyn_cast<clang::TypedefType>(&type)) mention(alias->getDecl());
      if (const auto* instance = dyn_cast<clang::TemplateSpecializationType>(&type))
        mention(instance->getTemplateName().getAsTemplateDecl());
      mention(type.getAsTagDecl());
    };
    walk(declaration, visitor);
  }

  /// The names that the tree declares, or has found the meaning of.
  std::set<clang::SourceLocation> explained_names() const {
    std::set<clang::SourceLocation> places;
    Visitor visitor{.enters_instances = true};
    visitor.declaration = [&](const clang::Decl& inner) {
      places.insert(inner.getLocation());
      if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&inner)) {
        for (const clang::CXXCtorInitializer* each : constructor->inits())
          places.insert(each->getMemberLocation());
      }
      return true;
    };
    visitor.statement = [&](const clang::Stmt& inner) {
      const auto* name = dyn_cast<clang::DeclRefExpr>(&inner);
      if (name != nullptr && !name->getDecl()->isInvalidDecl()) places.insert(name->getLocation());
      if (const auto* member = dyn_cast<clang::MemberExpr>(&inner))
        places.insert(member->getMemberLoc());
      return !emptied_.contains(&inner);
    };
    for (const clang::Decl* declaration : parsed_.declarations) walk(*declaration, visitor);
    return places;
  }

  void note_guesses() {
    std::multimap<std::string_view, std::size_t> by_name;
    for (std::size_t index = 0; index < items_.size(); ++index)
      by_name.emplace(name_of(items_[index]), index);
    const std::set<clang::SourceLocation> explained = explained_names();
    for (std::size_t at = 0; at < source_.size(); ++at) {
      if (source_.kind(at) != tok::identifier || is_erased(at) || owners_[at] == nullptr ||
          explained.contains(source_.location(at)) || source_.kind(at - 1) == tok::period ||
          source_.kind(at - 1) == tok::arrow)
        continue;
      for (auto [each, end] = by_name.equal_range(source_.spelling(at)); each != end; ++each) {
        if (!isa<clang::CXXMethodDecl>(items_[each->second].declaration))
          owners_[at]->guesses.insert(each->second);
      }
    }
  }

  /// Calls `step` for each item and each of its `links`, until none returns true. Returns whether
  /// any did.
  template <class Step>
  bool spread(std::set<std::size_t> Item::* links, const Step& step) {
    for (bool has_changed = false;; has_changed = true) {
      bool changes = false;
      for (Item& item : items_) {
        for (const std::size_t used : item.*links) changes |= step(item, items_[used]);
      }
      if (!changes) return has_changed;
    }
  }

  const ParsedSource& parsed_;
  ExpandedSource& source_;
  std::set<const clang::Decl*> reached_;
  std::set<const clang::Stmt*> emptied_;
  std::vector<Item> items_;    ///< A class comes before its members.
  std::vector<Item*> owners_;  ///< The innermost at each token, or null.
};

}  // namespace

void drop_host_code(const ParsedSource& parsed, ExpandedSource& source) {
  if (HostCode code(parsed, source); code.is_program()) return code.drop();
  // With no sign of host code, an error is a slip that any compiler would report.
  if (std::ranges::none_of(parsed.errors,
                           [&](std::size_t at) { return is_librarys_name(source, at); }))
    return;
  // If an error is left, Clang may have missed what a kernel needs, and the compiler may find none.
  ExpandedSource trial = source;
  HostCode code(parsed, trial);
  code.drop();
  if (!code.has_error({0, trial.size()})) source = std::move(trial);
}

}  // namespace ktune::detail::frontend::host
