#include "frontend/host/ordering.hpp"

#include <clang/AST/StmtCXX.h>
#include <clang/AST/TypeLoc.h>
#include <fmt/core.h>

#include <algorithm>

#include "frontend/host/argument_order.hpp"

namespace ktune::detail::frontend::host {
namespace {

using llvm::dyn_cast;
using llvm::isa;
using Range = ExpandedSource::Range;

/// In the order in which they are made on the same tokens, from the inside out.
enum class Change : std::uint8_t {
  arguments,  ///< Of a call.
  result,     ///< A call is made before the place is found that its result is stored in.
  enter,      ///< Lanes meet before an expression.
  load,       ///< Before and after one.
  value,      ///< After one that is about to be stored.
  store,      ///< At the end of the full expression.
  round,      ///< At the start of a loop's body.
  poll,       ///< The same, but only when no other lane can go on.
};

struct Edit {
  std::size_t rank = 0;  ///< Of its function.
  unsigned point = 0;
};

/// The instances of a template share their tokens, and so their edits.
class Orders {
 public:
  Orders(Analysis& analysis, ExpandedSource& source)
      : analysis_(analysis), source_(source), arguments_(analysis, source) {}

  void note(const clang::FunctionDecl& function, std::size_t rank, bool has_lockstep) {
    const clang::Stmt* body = function.getBody();
    body_ = body == nullptr ? std::nullopt : source_.range_of(body->getSourceRange());
    if (!body_) return;
    // A constructor's initialisers lie between its parameters and its body.
    if (const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&function);
        constructor != nullptr && !constructor->isDefaulted() && constructor->getFunctionTypeLoc())
      body_->first =
          source_.index_of(constructor->getFunctionTypeLoc().getRParenLoc()).value_or(body_->first);
    rank_ = rank;
    const Summary& summary = analysis_.summary_of(function);
    for (const clang::Stmt* access : summary.volatile_accesses)
      note_access(*llvm::cast<clang::Expr>(access));
    for (const clang::Stmt* call : summary.calls) note_call(*llvm::cast<clang::Expr>(call));
    for (const clang::Stmt* each : summary.assignments) {
      const auto& store = llvm::cast<clang::BinaryOperator>(*each);
      if (analysis_.needs_order(store)) add(Change::result, *store.getRHS());
    }
    for (const clang::Stmt* loop : summary.loops) {
      if (!has_lockstep) break;
      const clang::Stmt* round = nullptr;
      for (const clang::Stmt* part : loop->children()) {
        if (round == nullptr || !isa<clang::DoStmt>(loop)) round = part;
      }
      if (analysis_.polls(*loop)) {
        add(Change::poll, *round);
      } else if (is_in_step(analysis_.summary_of(*loop))) {
        add(Change::round, *round);
      }
    }
  }

  const std::string& failure() const { return failure_; }

  void apply() {
    std::vector<std::pair<Key, Edit*>> order;
    order.reserve(edits_.size());
    for (auto& [key, edit] : edits_) order.emplace_back(key, &edit);
    std::ranges::sort(order, {}, [](const auto& each) {
      const auto [first, last, change] = each.first;
      return std::tuple(each.second->rank, change == Change::enter ? first : last,
                        change != Change::enter, last - first, change);
    });
    unsigned point = 0;
    for (const auto& [key, edit] : order) edit->point = point += 2;
    // The shortest first, which is from the inside out.
    std::ranges::sort(order, {}, [](const auto& each) {
      return std::pair(std::get<1>(each.first) - std::get<0>(each.first), std::get<2>(each.first));
    });
    for (const auto& [key, edit] : order)
      apply(std::get<2>(key), {std::get<0>(key), std::get<1>(key)}, *edit);
  }

 private:
  using Key = std::tuple<std::size_t, std::size_t, Change>;

  bool is_in_step(const Summary& summary) {
    return (analysis_.effects_of(summary) & effect::in_step) != 0;
  }

  void add(Change change, const clang::Stmt& node) {
    std::optional<Range> range = source_.range_of(node.getSourceRange());
    if (!range || !body_ || range->first < body_->first || range->last > body_->last) return;
    // The range of a statement may lack its semicolon.
    const bool is_open = source_.kind(range->last) != clang::tok::semi &&
                         source_.kind(range->last + 1) == clang::tok::semi;
    if (change >= Change::round && is_open &&
        (isa<clang::Expr>(node) || source_.kind(range->last) != clang::tok::r_brace))
      ++range->last;
    add(change, *range);
  }

  void add(Change change, Range range) {
    Edit& edit = edits_[{range.first, range.last, change}];
    edit.rank = std::max(edit.rank, rank_);
  }

  void note_access(const clang::Expr& access) {
    if (isa<clang::CastExpr>(access)) {
      add(Change::load, access);
      return;
    }
    if (isa<clang::CallExpr, clang::CXXConstructExpr>(access)) return note_handover(access);
    add(Change::store, access);
    const auto* assigned = dyn_cast<clang::BinaryOperator>(&access);
    const clang::Expr* value = assigned == nullptr ? nullptr : assigned->getRHS();
    // 0 must stay a null pointer, and braces are no argument.
    const bool is_plain =
        value == nullptr || isa<clang::InitListExpr>(value->IgnoreImplicit()) ||
        isa<clang::IntegerLiteral, clang::GNUNullExpr>(value->IgnoreParenImpCasts());
    is_plain ? add(Change::enter, access) : add(Change::value, *value);
  }

  /// The whole call counts as one access, as `v[i] += x` does where v has halves.
  void note_handover(const clang::Expr& call) {
    const std::vector<const clang::Expr*> arguments = Arguments(call).list;
    const auto may_change = [](const clang::Expr* argument) {
      return argument->isLValue() && argument->getType().isVolatileQualified() &&
             !argument->getType().isConstQualified();
    };
    if (std::ranges::count_if(arguments, may_change) > 1) {
      failure_ = line_of(analysis_.context().getSourceManager(), call.getExprLoc()) +
                 ": error: on the host, the lanes of a warp cannot keep in step inside a library's "
                 "function that changes volatile memory; write its reads and writes out";
    }
    for (const clang::Expr* argument : arguments) {
      const clang::Expr& written = *argument->IgnoreUnlessSpelledInSource();
      if (argument->isPRValue() && !written.getType().isVolatileQualified() &&
          !argument->isEvaluatable(analysis_.context()))
        add(Change::value, written);
    }
    // The range of a variable's constructor starts at the variable's name.
    const auto* construction = dyn_cast<clang::CXXConstructExpr>(&call);
    if (construction != nullptr && construction->getNumArgs() == 1) {
      add(Change::load, *construction->getArg(0));
    } else if (call.isPRValue() && !call.getType()->isVoidType()) {
      add(Change::load, call);
    } else {
      add(Change::enter, call);
      add(Change::store, call);
    }
  }

  void note_call(const clang::Expr& call) {
    const Arguments arguments(call);
    const auto* construction = dyn_cast<clang::CXXConstructExpr>(&call);
    Summary called;
    if (arguments.callee == nullptr) called.own = effect::calls_pointer;
    if (arguments.callee != nullptr) called.callees.insert(arguments.callee);
    if (construction == nullptr && is_in_step(called)) add(Change::enter, call);
    if (const auto tokens = body_ ? arguments_.note(call, *body_) : std::nullopt)
      add(Change::arguments, *tokens);
  }

  void apply(Change change, Range range, const Edit& edit) {
    const auto with_point = [&](const char* form) {
      return fmt::format(fmt::runtime(form), edit.point, edit.point + 1);
    };
    switch (change) {
      case Change::result:
        return source_.wrap(range, "::__ktune::as_place(", ")");
      case Change::enter:
        return source_.wrap(range, with_point("(::__ktune::converge({0}),"), ")");
      case Change::load:
        return source_.wrap(
            range, with_point("::__ktune::converged({1}, (::__ktune::converge({0}),"), "))");
      case Change::value:
        return source_.wrap(range, with_point("::__ktune::converged({0}, ("), "))");
      case Change::store:
        return source_.wrap(
            range, with_point("(static_cast<void>(::__ktune::ConvergeLater{{{0}}}),"), ")");
      case Change::round:
        return source_.wrap(range, with_point("{{ ::__ktune::converge({0});"), "}");
      case Change::poll:
        return source_.wrap(range, "{ ::__ktune::converge(~0u - 1);", "}");
      case Change::arguments:
        if (arguments_.rewrite(range)) return;
        failure_ = line_of(analysis_.context().getSourceManager(), source_.location(range.first)) +
                   ": error: on the host, these arguments cannot be evaluated from left to right, "
                   "as a GPU does; work out those with side effects in statements of their own";
    }
  }

  Analysis& analysis_;
  ExpandedSource& source_;
  ArgumentOrder arguments_;
  std::map<Key, Edit> edits_;
  std::optional<Range> body_;
  std::size_t rank_ = 0;
  std::string failure_;
};

}  // namespace

std::string keep_orders(Analysis& analysis, ExpandedSource& source) {
  const std::vector<const clang::FunctionDecl*> functions = analysis.reached();
  Orders orders(analysis, source);
  // A function that only polls must give way too, if a caller counts on lockstep.
  std::set<const clang::Decl*> called_in_step;
  for (std::size_t rank = functions.size(); rank-- > 0;) {
    const clang::FunctionDecl& function = *functions[rank];
    const bool has_lockstep = called_in_step.contains(function.getCanonicalDecl()) ||
                              (analysis.effects_of(function) & effect::in_step) != 0;
    for (const clang::FunctionDecl* callee : analysis.summary_of(function).callees) {
      if (has_lockstep) called_in_step.insert(callee->getCanonicalDecl());
    }
    orders.note(function, rank, has_lockstep);
  }
  orders.apply();
  return orders.failure();
}

}  // namespace ktune::detail::frontend::host
