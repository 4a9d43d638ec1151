// The part of Interpreter that makes one trip through a loop stand for them all.

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr int deepest_scan = 200;

const clang::Decl* variable_named_by(const clang::Expr* expression) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(expression->IgnoreParenImpCasts());
  return reference == nullptr ? nullptr : reference->getDecl();
}

/// `variable = variable KIND amount`, however it is written. No amount stands for 1.
struct Update {
  const clang::Expr* variable = nullptr;
  clang::BinaryOperatorKind kind = clang::BO_Add;
  const clang::Expr* amount = nullptr;
};

std::optional<Update> as_update(const clang::Stmt& statement) {
  if (const auto* step = dyn_cast<clang::UnaryOperator>(&statement);
      step != nullptr && step->isIncrementDecrementOp())
    return Update{step->getSubExpr(), step->isIncrementOp() ? clang::BO_Add : clang::BO_Sub};
  const auto* assignment = dyn_cast<clang::BinaryOperator>(&statement);
  if (assignment == nullptr || !assignment->isAssignmentOp()) return std::nullopt;
  const clang::Expr* variable = assignment->getLHS();
  if (assignment->isCompoundAssignmentOp())
    return Update{variable,
                  clang::BinaryOperator::getOpForCompoundAssignment(assignment->getOpcode()),
                  assignment->getRHS()};
  const auto* sum = dyn_cast<clang::BinaryOperator>(assignment->getRHS()->IgnoreParenImpCasts());
  if (sum == nullptr || variable_named_by(sum->getLHS()) != variable_named_by(variable))
    return std::nullopt;
  return Update{variable, sum->getOpcode(), sum->getRHS()};
}

/// Whether it only reads the variable, or a field of it.
bool only_reads(const clang::Stmt& statement, const clang::Expr*& inner) {
  const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&statement);
  if (cast == nullptr ||
      (cast->getCastKind() != clang::CK_LValueToRValue &&
       (cast->getCastKind() != clang::CK_NoOp || !cast->getType().isConstQualified())))
    return false;
  inner = cast->getSubExpr()->IgnoreParens();
  while (const auto* field = dyn_cast<clang::MemberExpr>(inner))
    inner = field->getBase()->IgnoreParens();
  return llvm::isa<clang::DeclRefExpr, clang::CXXThisExpr>(inner);
}

/// Whether it is the grid as a cooperative group, which stays the same whatever is done with it.
bool is_grid_group(clang::QualType type) {
  const clang::CXXRecordDecl* record = type.getNonReferenceType()->getAsCXXRecordDecl();
  return record != nullptr && !is_users(*record) && identifier_of(*record) == "grid_group";
}

bool names_any(const clang::Stmt& statement,
               const std::function<bool(const clang::Decl*)>& is_wanted) {
  const auto* reference = dyn_cast<clang::DeclRefExpr>(&statement);
  return reference != nullptr
             ? is_wanted(reference->getDecl())
             : std::ranges::any_of(statement.children(), [&](const clang::Stmt* child) {
                 return child != nullptr && names_any(*child, is_wanted);
               });
}

void gather_objects(const Symbolic& value, std::vector<int>& objects) {
  for (const int object : value.objects) add_once(objects, object);
  for (const auto& [field, held] : value.fields) gather_objects(held, objects);
}

Symbolic address_of_field(Symbolic address, std::string_view field) {
  address.path.push_back(field);
  return address;
}

}  // namespace

void Interpreter::find_changes(const Stmt* statement, bool is_certain, Changes& changes,
                               int depth) {
  if (statement == nullptr || depth > deepest_scan) return;
  const auto change_target = [&](const Symbolic& pointer) {
    if (pointer.slot != nullptr) changes[pointer.slot].count += 2;
  };
  const Expr* read = nullptr;
  const bool is_read = only_reads(*statement, read);
  if (const auto* reference = dyn_cast<clang::DeclRefExpr>(is_read ? read : statement)) {
    const clang::ValueDecl* declared = reference->getDecl();
    const auto known = state_.slots.find(declared);
    if (known == state_.slots.end()) return;
    const bool is_reference = declared->getType()->isReferenceType();
    if (!is_read && !is_reference) ++changes[declared].count;
    if (!is_read || !is_reference) change_target(*known->second);
    const clang::CXXRecordDecl* closure = reference->getType()->getAsCXXRecordDecl();
    if (closure != nullptr && closure->isLambda())
      find_changes(closure->getLambdaCallOperator()->getBody(), false, changes, depth + 50);
    return;
  }
  if (is_read) return;
  if (llvm::isa<clang::CXXThisExpr>(statement)) change_target(frames_.back().self);
  if (const std::optional<Update> update = as_update(*statement); update && is_certain) {
    if (state_.slots.contains(variable_named_by(update->variable)))
      changes[variable_named_by(update->variable)].update = llvm::cast<Expr>(statement);
  }
  is_certain = is_certain &&
               llvm::isa<clang::CompoundStmt, clang::BinaryOperator, clang::FullExpr>(statement);
  for (const Stmt* child : statement->children())
    find_changes(child, is_certain, changes, depth + 1);
}

/// The variable's value on any trip, if each adds the same to it, or halves or doubles it.
std::optional<Symbolic> Interpreter::progression(const void* slot, const Changes& changes,
                                                 const Polynomial& counter) {
  const Change& change = changes.at(slot);
  const std::optional<Update> update =
      change.count == 1 && change.update != nullptr ? as_update(*change.update) : std::nullopt;
  if (!update) return std::nullopt;
  const clang::QualType type = update->variable->getType();
  const auto varies = [&](const clang::Decl* named) {
    const auto* local = dyn_cast<clang::VarDecl>(named);
    if (local != nullptr && is_grid_group(local->getType())) return false;
    return changes.contains(named) ||
           (local != nullptr && local->hasLocalStorage() && !state_.slots.contains(named));
  };
  if ((!type->isIntegerType() && !type->isPointerType()) ||
      (update->amount != nullptr && names_any(*update->amount, varies)))
    return std::nullopt;
  const Symbolic start = *state_.slots.at(slot);
  const Symbolic amount =
      update->amount == nullptr ? Symbolic{constant(1)} : value_of(update->amount);
  if (update->kind == clang::BO_Add || update->kind == clang::BO_Sub) {
    if (symbols_.is_index(start.number) && (symbols_.growth_of(start.number) & all_axes) != 0)
      symbols_[counter.begin()->first[0]].starts_at_thread = true;
    return arithmetic(update->kind, start, type, {symbols_.product(counter, amount.number)},
                      context_.LongTy);
  }
  const bool shrinks = update->kind == clang::BO_Div || update->kind == clang::BO_Shr;
  if (!shrinks && update->kind != clang::BO_Mul && update->kind != clang::BO_Shl)
    return std::nullopt;
  Atom atom =
      symbols_.made_of(Atom::Kind::between,
                       {start.number, shrinks ? Polynomial() : symbols_.mixed({amount.number})});
  atom.is_index = atom.is_geometric = true;
  return Symbolic{symbols_.add(std::move(atom))};
}

Symbolic Interpreter::carried(const Symbolic& value, const Taint& source) {
  Symbolic result = value;
  Atom atom = symbols_.made_of(Atom::Kind::other, {value.number});
  atom.taint |= source;
  result.number = symbols_.add(std::move(atom));
  result.subscripts.clear();
  result.if_true.clear();
  result.if_false.clear();
  for (auto& [field, held] : result.fields) held = carried(held, source);
  return result;
}

/// The value on any trip. A loop may name a structure, as a call of a method does, and change few
/// of its fields or none. So a field is taken to stay until a run has shown that it does not.
Symbolic Interpreter::carry(const Stmt* body, const Symbolic& address, const Symbolic& value,
                            std::vector<Carried>& all) {
  const auto known = loop_changes_.find({body, address.slot, address.path});
  const bool is_by_field = has_fields_ && (!value.fields.empty() || !address.path.empty());
  if (is_by_field && known == loop_changes_.end()) {
    all.push_back({address, value});
    return value;
  }
  const std::size_t source = new_source();
  Symbolic result = carried(value, taint::of_source(source));
  for (std::size_t i = 0; is_by_field && i < value.fields.size(); ++i) {
    const auto& [field, held] = value.fields[i];
    result.fields[i].second = carry(body, address_of_field(address, field), held, all);
  }
  if (known != loop_changes_.end()) {
    for (const int object : known->second) add_once(result.objects, object);
  }
  all.push_back({address, result, source});
  return result;
}

void Interpreter::note_changes(const Stmt* body, const Symbolic& address, const Symbolic& start,
                               const Symbolic& end) {
  if (start == end) return;
  loop_changes_.try_emplace({body, address.slot, address.path});
  for (const auto& [field, held] : start.fields)
    note_changes(body, address_of_field(address, field), held, field_of(end, field));
}

void Interpreter::end_trip(const Stmt* body, const Carried& each) {
  if (!state_.slots.contains(each.address.slot)) return;
  Symbolic end = held_at(each.address);
  if (!each.source) return note_changes(body, each.address, each.start, end);
  // Those fields are carried by themselves.
  std::erase_if(end.fields, [&](const auto& field) {
    return has_fields_ && std::ranges::any_of(each.start.fields, [&](const auto& own) {
             return own.first == field.first;
           });
  });
  flow_.stored[*each.source] |= taint_of(end);
  std::vector<int> before;
  std::vector<int> after;
  gather_objects(each.start, before);
  gather_objects(end, after);
  for (const int object : after) {
    const Object& target = flow_.objects[object];
    if (target.is_parameter && target.kind == Object::Kind::global && !contains(before, object))
      add_once(loop_changes_[{body, each.address.slot, each.address.path}], object);
  }
}

void Interpreter::bound_counter(const Polynomial& counter, const Symbolic& condition) {
  const Monomial& alone = counter.begin()->first;
  Atom& atom = symbols_[alone[0]];
  use(Parameter::steers, condition);
  use(Parameter::is_ordered, condition);
  atom.taint |= taint_of(condition) & taint::indices;
  for (const int guard : condition.if_true) {
    const std::optional<Polynomial>& negative = flow_.guards[guard].negative;
    if (!negative) continue;
    Polynomial rest = *negative;
    for (const auto& [monomial, factor] : rest) {
      if (const auto step = divided(monomial, alone))
        flow_.used[Parameter::needs_positive] |= symbols_.taint_of(*step);
    }
    const auto step = rest.extract(alone);
    const auto start = as_constant(rest);
    if (step && step.mapped() > 0 && start && *start < 0)
      atom.trips = (step.mapped() - 1 - *start) / step.mapped();
  }
}

void Interpreter::loop(const Expr* condition, const std::vector<const Stmt*>& body,
                       const Expr* step, bool tests_first) {
  Changes changes;
  find_changes(condition, false, changes);
  find_changes(step, true, changes);
  for (const Stmt* statement : body) find_changes(statement, true, changes);
  const Polynomial counter = symbols_.add({.kind = Atom::Kind::counter, .is_index = true});
  // In the order of the program, since the order of addresses differs from run to run.
  std::vector<const void*> order;
  for (const Frame& frame : frames_) {
    for (const void* slot : frame.slots) {
      if (changes.contains(slot) && state_.slots.contains(slot)) add_once(order, slot);
    }
  }
  std::vector<Carried> all;
  std::erase_if(order, [&](const void* slot) {
    const Symbolic& value = *state_.slots.at(slot);
    if (!has_fields_ || value.fields.empty() || loop_changes_.contains({body.back(), slot, {}}))
      return false;
    // It seems to stay, so a step such as `i += s.stride` is the same on every trip.
    all.push_back({{.slot = slot}, value});
    return changes.erase(slot) != 0;
  });
  for (const void* slot : order) {
    std::optional<Symbolic> value = progression(slot, changes, counter);
    keep(slot, value ? std::move(*value)
                     : carry(body.back(), {.slot = slot}, *state_.slots.at(slot), all));
  }

  Exits& exits = frames_.back().exits.emplace_back(Exits{state_});
  const auto test = [&] {
    const Symbolic holds = condition == nullptr ? Symbolic{constant(1)} : condition_of(condition);
    bound_counter(counter, holds);
    return holds;
  };
  const std::optional<Symbolic> fixed =
      condition == nullptr ? Symbolic{constant(1)} : folded(*condition);
  exits.is_endless = fixed && !fixed->number.empty();
  if (tests_first) assume(test(), true);
  for (const Stmt* statement : body) execute(statement);
  join(state_, exits.continued);
  if (state_.is_reached) {
    evaluate(step);
    if (!tests_first) test();
  }
  join(state_, exits.broken);
  for (const Carried& each : all) end_trip(body.back(), each);
  if (tests_first) join(state_, exits.entry);
  frames_.back().exits.pop_back();
}

}  // namespace ktune::detail::frontend
