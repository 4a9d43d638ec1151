#include "frontend/host/host_code.hpp"

#include <clang/AST/DeclFriend.h>

#include <algorithm>

#include "frontend/host/library.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Range = ExpandedSource::Range;
namespace tok = clang::tok;

/// A declaration at the level of a namespace, or a member function.
struct Item {
  const clang::Decl* declaration;
  Range tokens;
  bool is_needed = false, is_dropped = false;
  std::set<std::size_t> mentions;  ///< Other items.
};

const clang::Decl* without_template(const clang::Decl* declaration) {
  if (const auto* befriended = dyn_cast<clang::FriendDecl>(declaration))
    declaration =
        befriended->getFriendDecl() != nullptr ? befriended->getFriendDecl() : declaration;
  const auto* pattern = dyn_cast<clang::TemplateDecl>(declaration);
  return pattern != nullptr && pattern->getTemplatedDecl() != nullptr ? pattern->getTemplatedDecl()
                                                                      : declaration;
}

class HostCode {
 public:
  HostCode(const Analysis& analysis, const std::vector<std::size_t>& errors, ExpandedSource& source)
      : analysis_(analysis), errors_(errors), source_(source) {
    for (const clang::FunctionDecl* function : analysis.reached()) {
      const clang::FunctionDecl* pattern = function->getTemplateInstantiationPattern();
      reached_.insert((pattern != nullptr ? pattern : function)->getCanonicalDecl());
    }
  }

  void add(const clang::Decl* given) {
    const clang::Decl* declaration = without_template(given);
    const std::optional<Range> range = source_.range_of(given->getSourceRange());
    if (!range || declaration->isImplicit()) return;
    const auto* function = dyn_cast<clang::FunctionDecl>(declaration);
    const auto* variable = dyn_cast<clang::VarDecl>(declaration);
    items_.push_back({declaration, extent_of(*range, function != nullptr),
                      (function != nullptr && reached_.contains(function->getCanonicalDecl())) ||
                          (variable != nullptr && analysis_.is_reached(*variable))});
    const auto* record = dyn_cast<clang::CXXRecordDecl>(declaration);
    if (record == nullptr || !record->isThisDeclarationADefinition()) return;
    for (const clang::Decl* member : record->decls()) {
      if (isa<clang::FunctionDecl, clang::CXXRecordDecl>(without_template(member))) add(member);
    }
  }

  /// An error in a function's head alone is more likely a slip than a sign of host code.
  bool is_present() const {
    return std::ranges::any_of(items_, [&](const Item& item) {
      const auto* function = dyn_cast<clang::FunctionDecl>(item.declaration);
      if (function == nullptr || item.is_needed) return false;
      const std::size_t body = opening_brace_of(item.tokens);
      return function->isMain() ||
             has_error({is_for_device(item) ? item.tokens.first : body, item.tokens.last});
    });
  }

  void drop() {
    for (Item& item : items_) {
      if (!item.is_needed) empty_body(item);
    }
    for (std::size_t index = 0; index < items_.size(); ++index) note_mentions(index);
    do {
      spread([](Item& user, Item& used) {
        return user.is_needed && !std::exchange(used.is_needed, true);
      });
    } while (keep_alternatives());
    for (Item& item : items_) {
      const auto* variable = dyn_cast<clang::VarDecl>(item.declaration);
      // Its constructor would run when the binary is loaded.
      const bool runs = variable != nullptr && !variable->isTemplated() &&
                        ((variable->hasInit() && !variable->hasConstantInitialization()) ||
                         variable->getType().isDestructedType() != clang::QualType::DK_none);
      const auto* function = dyn_cast<clang::FunctionDecl>(item.declaration);
      // A class whose member function has the error is mended by dropping that.
      if (!item.is_needed && function != nullptr && (has_error(item.tokens) || function->isMain()))
        erase(item);
      if (!item.is_needed && runs && !is_for_device(item)) erase(item);
    }
    for (Item& item : items_) {
      if (!item.is_needed && has_error(item.tokens)) erase(item);
    }
    spread([&](Item& user, Item& used) {
      const bool follows = used.is_dropped && !user.is_dropped && !user.is_needed;
      if (follows) erase(user);
      return follows;
    });
    // What Clang could make no declaration of, such as a variable of a library's template.
    for (const std::size_t error : errors_) {
      if (is_erased(error) || item_at(error) != nullptr) continue;
      const Range range = extent_of({error, error}, true);
      if (opening_brace_of(range) > range.last && source_.kind(range.first) != tok::kw_template)
        source_.erase(range);
    }
  }

 private:
  static bool is_for_device(const Item& item) {
    return mark_on(*item.declaration, "ktune_device") != nullptr;
  }

  /// An overload or a specialisation that Clang could not read is never chosen, and so never
  /// reached. Without it the kernel would quietly use another, so its errors must stay. So must a
  /// kernel's. Returns whether it found more to keep.
  bool keep_alternatives() {
    std::set<std::string_view> words;
    for (const Item& item : items_) {
      for (std::size_t at = item.tokens.first; item.is_needed && at <= item.tokens.last; ++at)
        words.insert(source_.spelling(at));
    }
    bool found = false;
    for (Item& item : items_) {
      const auto* named = dyn_cast<clang::NamedDecl>(item.declaration);
      if (named == nullptr || item.is_needed || item.is_dropped) continue;
      const bool is_alternative = isa<clang::FunctionDecl>(named)
                                      ? is_for_device(item)
                                      : source_.kind(item.tokens.first) == tok::kw_template;
      item.is_needed = mark_on(*named, "ktune_kernel") != nullptr ||
                       (is_alternative &&
                        (identifier_of(*named).empty() || words.contains(identifier_of(*named))));
      found |= item.is_needed;
    }
    return found;
  }

  /// Past the range if it has none.
  std::size_t opening_brace_of(Range range) const {
    while (range.first <= range.last && source_.kind(range.first) != tok::l_brace) ++range.first;
    return range.first;
  }

  bool is_erased(std::size_t at) const { return source_.spelling(at).empty(); }
  bool has_error(Range range) const {
    return std::ranges::any_of(errors_, [&](std::size_t at) {
      return at >= range.first && at <= range.last && !is_erased(at);
    });
  }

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

  /// The innermost.
  Item* item_at(std::size_t token) {
    Item* found = nullptr;
    for (Item& item : items_) {
      if (token >= item.tokens.first && token <= item.tokens.last) found = &item;
    }
    return found;
  }

  void note_mentions(std::size_t index) {
    const clang::Decl& declaration = *items_[index].declaration;
    const auto mention = [&](const clang::Decl* used) {
      const auto at = used == nullptr ? std::nullopt : source_.index_of(used->getLocation());
      if (const Item* item = at ? item_at(*at) : nullptr)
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

  /// Calls `step` for each item and each that it mentions, until none returns true.
  template <class Step>
  void spread(const Step& step) {
    for (bool changed = true; std::exchange(changed, false);) {
      for (Item& item : items_) {
        for (const std::size_t used : item.mentions) changed |= step(item, items_[used]);
      }
    }
  }

  const Analysis& analysis_;
  const std::vector<std::size_t>& errors_;
  ExpandedSource& source_;
  std::set<const clang::Decl*> reached_;
  std::set<const clang::Stmt*> emptied_;
  std::vector<Item> items_;  ///< A class comes before its members.
};

}  // namespace

void drop_host_code(const std::vector<const clang::Decl*>& declarations, const Analysis& analysis,
                    const std::vector<std::size_t>& errors, ExpandedSource& source) {
  HostCode code(analysis, errors, source);
  for (const clang::Decl* declaration : declarations) code.add(declaration);
  if (code.is_present()) code.drop();
}

}  // namespace ktune::detail::frontend::host
