#include "frontend/host/loops/plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "frontend/host/loops/slopes.hpp"
#include "frontend/host/loops/strides.hpp"
#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// Starts from the hope that every variable is uniform, and gives up hopes until all that are left
/// are true.
class Planner {
 public:
  explicit Planner(Kernel& kernel) : kernel_(kernel) {}

  void run() {
    kernel_.body.for_each([&](const Statement& statement) {
      if (statement.waits())
        statement.code.for_each([&](const Expression& part) { controls_.insert(part.variable); });
    });
    for (Variable& variable : kernel_.variables) {
      if (variable.is_volatile || variable.knows_address ||
          (variable.escapes && !variable.writes.empty()))
        variable.home = Home::varying;
    }
    do {
      changed_ = false;
      spare_cuts_ = kernel_.keeps_order ? 0 : most_cuts;
      place(kernel_.body, 0);
    } while (changed_);
  }

 private:
  /// Statements that are cut into loops only for speed. Each makes the compile longer.
  static constexpr int most_cuts = 12;

  void lower(Variable& variable, Home home) {
    changed_ |= home > variable.home;
    variable.home = std::max(variable.home, home);
  }

  /// For statements that each thread runs.
  void lower_written(int begin, int end) {
    for (Variable& variable : kernel_.variables) {
      if (!is_stable(variable, begin, end)) lower(variable, Home::varying);
    }
  }

  void leave_to_thread(Statement& statement) {
    changed_ |= !std::exchange(statement.stays_whole, true);
    lower_written(statement.begin, statement.end);
    statement.for_each([&](Statement& part) {
      part.runs = Runs::by_thread;
      if (part.variable != nullptr) lower(*part.variable, Home::nested);
    });
  }

  void place(Statement& statement, int depth) {
    statement.runs = Runs::together;
    if (statement.kind == Kind::expression && is_uniform_step(statement.code, depth)) return;
    lower_written(statement.begin, statement.begin + 1);
    switch (statement.kind) {
      case Kind::declaration:
        place_variable(*statement.variable, depth);
        if (statement.variable->home == Home::varying) statement.runs = Runs::by_thread;
        return;
      case Kind::expression:
        statement.runs = Runs::by_thread;
        return;
      case Kind::leave:
        if (depth > 0) statement.runs = Runs::by_thread;
        return;
      case Kind::choice:
        if (statement.waits() || statement.jumps_out())
          throw Refusal("it waits in or around a switch");
        statement.runs = Runs::by_thread;
        break;
      case Kind::branch:
        statement.runs = runs_of_branch(statement);
        break;
      case Kind::loop:
        statement.runs = runs_of_loop(statement);
        break;
      default:
        break;
    }
    if (statement.runs == Runs::by_thread) return leave_to_thread(statement);
    for (Statement& part : statement.parts) {
      place(part, depth + (statement.runs == Runs::divergent ? 1 : 0));
    }
    if (statement.kind == Kind::loop && !statement.waits() && scatters(statement)) {
      leave_to_thread(statement);
    }
  }

  void place_variable(Variable& variable, int depth) {
    variable.depth = depth;
    const Traits traits(variable.initialiser);
    variable.is_jagged = traits.is_jagged && traits.by_x;
    variable.spans_grid = traits.spans_grid;
    variable.is_quotient = traits.has(effect::faults) || traits.names_quotient;
    if (variable.initialiser.mentions(variable)) return lower(variable, Home::varying);
    if (traits.is_uniform(kernel_)) return;
    if (variable.rank > 0 || !variable.writes.empty() || variable.escapes ||
        !can_filter(variable.initialiser, variable.begin, variable.end, kernel_)) {
      return lower(variable, Home::varying);
    }
    lower(variable, Home::recomputed);
    const Slope slope = slope_of(variable.initialiser);
    changed_ |= std::exchange(variable.slope, slope) != slope;
  }

  /// Whether a statement changes a uniform variable alike in all the threads that can see it.
  bool is_uniform_step(const Expression& code, int depth) const {
    const Variable* target = code.op == Op::assignment ? code.operands[0].variable : nullptr;
    if (target == nullptr || target->home != Home::uniform ||
        (target->depth != depth && !target->counts_rounds) ||
        (kernel_.keeps_order && !controls_.contains(target))) {
      return false;
    }
    return code.operands.size() == 1 || Traits(code.operands[1]).is_uniform(kernel_);
  }

  Runs runs_of_branch(Statement& branch) {
    const Traits traits(branch.code);
    const Statement &taken = branch.parts[0], &other = branch.parts[1];
    if (traits.is_uniform(kernel_)) {
      if (branch.waits() || branch.jumps_out()) return Runs::together;
      const std::initializer_list<Kind> rich = {Kind::loop, Kind::branch, Kind::declaration,
                                                Kind::leave};
      const bool gains = taken.has(rich) || other.has(rich) || writes_uniform(branch);
      return gains && may_cut(branch, 0) ? Runs::together : Runs::by_thread;
    }
    check_divergent(branch, branch.jumps_out());
    if (taken.has({Kind::meeting}) && other.has({Kind::meeting}))
      throw Refusal("lanes may meet across " + branch.text);
    if (branch.waits()) return Runs::divergent;
    bool gains = is_guard(branch) && branch.begin == top_statement(branch.begin).begin;
    branch.for_each([&](Statement& part) {
      gains |= &part != &branch && part.expression().any([](const Expression& each) {
        return each.op == Op::memory || each.op == Op::element || each.op == Op::call;
      });
    });
    gains &= !traits.is_jagged && can_filter(branch.code, branch.begin, branch.end, kernel_);
    return gains && may_cut(branch, is_guard(branch) ? 0 : 1) ? Runs::divergent : Runs::by_thread;
  }

  Runs runs_of_loop(Statement& loop) {
    const bool is_uniform = Traits(loop.code).is_uniform(kernel_);
    if (!is_uniform) check_divergent(loop, loop.waits() && loop.parts[1].jumps_out());
    const Runs cut = is_uniform ? Runs::together : Runs::divergent;
    if (loop.waits()) return cut;
    const std::vector<Statement>& step = loop.parts[2].parts;
    const bool assigns = !step.empty() && step[0].code.op == Op::assignment;
    const Variable* counter = assigns ? step[0].code.operands[0].variable : nullptr;
    const bool gains = (is_uniform || (counter != nullptr && counter->counts_rounds)) &&
                       !loop.has({Kind::leave}) && !loop.parts[1].jumps_out();
    return gains && may_cut(loop, 1) ? cut : Runs::by_thread;
  }

  static void check_divergent(const Statement& statement, bool jumps) {
    const std::string condition = statement.text + ", which may differ between threads";
    if (statement.has({Kind::barrier})) throw Refusal("a barrier depends on " + condition);
    if (jumps) throw Refusal("a loop that waits is left or continued after " + condition);
    if (statement.waits() && statement.has({Kind::leave})) {
      throw Refusal("a warp operation and a return both depend on " + condition);
    }
  }

  bool may_cut(const Statement& statement, int cost) {
    if (statement.stays_whole || kernel_.keeps_order || spare_cuts_ < cost) return false;
    spare_cuts_ -= cost;
    return true;
  }

  const Statement& top_statement(int position) const {
    return *std::ranges::find_if(kernel_.body.parts,
                                 [&](const Statement& part) { return position < part.end; });
  }

  bool writes_uniform(const Statement& statement) const {
    return std::ranges::any_of(kernel_.variables, [&](Variable& variable) {
      return variable.home == Home::uniform && !is_stable(variable, statement.begin, statement.end);
    });
  }

  /// Whether neighbouring threads reach far apart in a loop. Each then does better on its own, as
  /// one that walks along a matrix's row does.
  bool scatters(Statement& loop) const {
    bool found = false;
    loop.for_each([&](Statement& part) {
      found |= part.expression().any([](const Expression& each) {
        const Variable* pointer = each.sort == Sort::pointer ? each.variable : nullptr;
        if (pointer != nullptr && pointer->home > Home::uniform)
          return pointer->slope != Slope::flat || pointer->home >= Home::varying;
        return each.op == Op::memory && each.operands.size() == 2 &&
               (Traits(each.operands[1]).varies || slope_of(each.operands[1]) == Slope::other);
      });
    });
    return found;
  }

  Kernel& kernel_;
  std::set<const Variable*> controls_;  ///< Those of the conditions that waits are under.
  bool changed_ = false;
  int spare_cuts_ = 0;
};

}  // namespace

bool can_filter(const Expression& condition, int begin, int end, const Kernel& kernel) {
  const Traits traits(condition);
  return traits.is_repeatable() && is_stable(condition, begin, end) &&
         !(traits.has(effect::faults) && kernel.keeps_order);
}

bool is_guard(const Statement& statement) {
  return statement.kind == Kind::branch && statement.parts[1].parts.empty() &&
         statement.parts[0].parts.size() == 1 && statement.parts[0].parts[0].kind == Kind::leave;
}

void plan(Kernel& kernel) {
  note_uses(kernel.body);
  count_strides(kernel);
  note_uses(kernel.body);
  Planner(kernel).run();
}

}  // namespace ktune::detail::frontend::host
