#include "plugins/host/loops/plan/plan.hpp"

#include <algorithm>

#include "plugins/host/loops/plan/slopes.hpp"
#include "plugins/host/loops/plan/strides.hpp"
#include "plugins/host/loops/plan/traits.hpp"
#include "plugins/host/loops/plan/uses.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// Starts from the hope that every variable is uniform, and gives up hopes until all that are left
/// are true.
class Planner {
 public:
  Planner(Kernel& kernel, const Outline& outline) : kernel_(kernel), outline_(outline) {}

  void run() {
    kernel_.body.for_each([&](const Statement& statement) {
      if (statement.waits()) controls_ = controls_ + statement.code;
    });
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
      if (!is_stable(variable.mention(), begin, end)) lower(variable, Home::varying);
    }
  }

  void leave_to_thread(Statement& statement) {
    changed_ |= !std::exchange(statement.stays_whole, true);
    lower_written(statement.begin, statement.end);
    statement.for_each([&](Statement& part) {
      part.place = Place::thread;
      if (part.variable != nullptr) lower(*part.variable, Home::nested);
    });
  }

  void place(Statement& statement, int depth) {
    statement.place = Place::together;
    if (statement.kind == Kind::expression && is_uniform_step(statement.code, depth)) return;
    lower_written(statement.begin, statement.begin + 1);
    switch (statement.kind) {
      case Kind::declaration:
        place_variable(*statement.variable, depth);
        if (statement.variable->home == Home::varying) statement.place = Place::thread;
        return;
      case Kind::expression:
        if (statement.code[3] != "launch_bounds") statement.place = Place::thread;
        return;
      case Kind::leave:
        if (depth > 0) statement.place = Place::thread;
        return;
      case Kind::choice:
        if (statement.waits() || statement.jumps_out())
          throw Refusal("it waits in or around a switch");
        statement.place = Place::thread;
        break;
      case Kind::branch:
        statement.place = place_of_branch(statement);
        break;
      case Kind::loop:
        statement.place = place_of_loop(statement);
        break;
      default:
        break;
    }
    if (statement.place == Place::thread) return leave_to_thread(statement);
    for (Statement& part : statement.parts) {
      place(part, depth + (statement.place == Place::divergent ? 1 : 0));
    }
    if (statement.kind == Kind::loop && !statement.waits() && scatters(statement)) {
      leave_to_thread(statement);
    }
  }

  void place_variable(Variable& variable, int depth) {
    variable.depth = depth;
    if (variable.home == Home::fixed) return;
    const Traits traits(variable.initialiser, outline_);
    variable.is_jagged = traits.is_jagged && traits.by_x;
    variable.spans_grid = traits.spans_grid;
    variable.is_quotient = traits.divides || traits.names_quotient;
    if (variable.initialiser.mentions({variable.name})) return lower(variable, Home::varying);
    const bool is_plain = (variable.sort != Sort::unknown || variable.is_parameter) &&
                          !variable.is_reference && (variable.rank == 0 || variable.is_const);
    if (is_plain && traits.is_uniform(kernel_)) return;
    if (!is_plain || variable.rank > 0 || !variable.writes.empty() || variable.escapes ||
        !can_filter(variable.initialiser, variable.begin, variable.end, kernel_, outline_)) {
      return lower(variable, Home::varying);
    }
    lower(variable, Home::recomputed);
    Slope slope = traits.by_x ? Slope::other : Slope::flat;
    if (variable.sort == Sort::whole && !variable.value().empty()) {
      slope = slope_of(variable.value(), outline_);
    }
    changed_ |= std::exchange(variable.slope, slope) != slope;
  }

  /// Whether a statement changes a uniform variable alike in all the threads that can see it.
  bool is_uniform_step(const Code& code, int depth) const {
    const bool counts = code.size() == 2 && code.mentions({"++", "--"});
    const Variable* target = code.variable(counts && code.is(0, {"++", "--"}) ? 1 : 0);
    if (target == nullptr || target->home != Home::uniform || target->sort == Sort::unknown ||
        (target->depth != depth && !target->counts_rounds) ||
        (kernel_.keeps_order && !controls_.mentions({target->name}))) {
      return false;
    }
    const Code value = code.slice(2);
    const bool lends = value.mentions({"&"}) && target->sort == Sort::pointer;
    return counts ||
           (code.is_assignment(1) && !lends && Traits(value, outline_).is_uniform(kernel_));
  }

  Place place_of_branch(Statement& branch) {
    const Traits traits(branch.code, outline_);
    const Statement &taken = branch.parts[0], &other = branch.parts[1];
    if (branch.is_constexpr || traits.is_uniform(kernel_)) {
      if (branch.waits() || branch.jumps_out()) return Place::together;
      const std::initializer_list<Kind> rich = {Kind::loop, Kind::branch, Kind::declaration,
                                                Kind::leave};
      const bool gains = taken.has(rich) || other.has(rich) || writes_uniform(branch);
      return gains && may_cut(branch, 0) ? Place::together : Place::thread;
    }
    check_divergent(branch, branch.jumps_out());
    if (taken.waits() && other.waits())
      throw Refusal("lanes may meet across `" + text(branch) + "`");
    if (branch.waits()) return Place::divergent;
    bool gains = is_guard(branch) && branch.begin == top_statement(branch.begin).begin;
    branch.for_each([&](Statement& part) {
      gains |= part.expressions().mentions({"[", "("}) && &part != &branch;
    });
    gains &=
        !traits.is_jagged && can_filter(branch.code, branch.begin, branch.end, kernel_, outline_);
    return gains && may_cut(branch, is_guard(branch) ? 0 : 1) ? Place::divergent : Place::thread;
  }

  Place place_of_loop(Statement& loop) {
    const bool is_uniform = Traits(loop.code, outline_).is_uniform(kernel_);
    if (!is_uniform) check_divergent(loop, loop.waits() && loop.parts[1].jumps_out());
    const Place cut = is_uniform ? Place::together : Place::divergent;
    if (loop.waits()) return cut;
    const std::vector<Statement>& step = loop.parts[2].parts;
    const Variable* counter = step.empty() ? nullptr : step[0].code.variable(0);
    const bool gains = (is_uniform || (counter != nullptr && counter->counts_rounds)) &&
                       !loop.has({Kind::leave}) && !loop.parts[1].jumps_out();
    return gains && may_cut(loop, 1) ? cut : Place::thread;
  }

  static void check_divergent(const Statement& statement, bool jumps) {
    const std::string condition = "`" + text(statement) + "`, which may differ between threads";
    if (statement.has({Kind::barrier})) throw Refusal("a barrier depends on " + condition);
    if (jumps) throw Refusal("a loop that waits is left or continued after " + condition);
    if (statement.waits() && statement.has({Kind::leave})) {
      throw Refusal("a warp operation and a return both depend on " + condition);
    }
  }

  /// The condition, in the source's own names.
  static std::string text(const Statement& statement) {
    Code code = statement.code;
    for (Token& token : code.tokens) {
      if (token.variable != nullptr && token.text.starts_with("__")) {
        token.text.erase(0, token.text.find('_', 2) + 1);
      }
    }
    return code.text();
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
      return variable.home == Home::uniform &&
             !is_stable(variable.mention(), statement.begin, statement.end);
    });
  }

  /// Whether neighbouring threads reach far apart in a loop. Each then does better on its own, as
  /// one that walks along a matrix's row does.
  bool scatters(Statement& loop) const {
    bool found = false;
    loop.for_each([&](Statement& part) {
      const Code& code = part.expressions();
      for (std::size_t at = 0; at < code.size(); ++at) {
        const Variable* array = code.variable(at);
        if (array == nullptr || array->sort != Sort::pointer || array->rank > 0) continue;
        const Traits index(code.inside(at + 1), outline_);
        const bool is_own = array->home > Home::uniform && array->slope != Slope::flat;
        found |= is_own || array->home >= Home::varying ||
                 (code[at + 1] == "[" &&
                  (index.varies || slope_of(code.inside(at + 1), outline_) == Slope::other));
      }
    });
    return found;
  }

  Kernel& kernel_;
  const Outline& outline_;
  Code controls_;  ///< The conditions that waits are under.
  bool changed_ = false;
  int spare_cuts_ = 0;
};

}  // namespace

bool can_filter(const Code& condition, int begin, int end, const Kernel& kernel,
                const Outline& outline) {
  const Traits traits(condition, outline);
  return traits.is_repeatable() && is_stable(condition, begin, end) &&
         !(traits.divides && kernel.keeps_order);
}

bool is_guard(const Statement& statement) {
  return statement.kind == Kind::branch && statement.parts[1].parts.empty() &&
         statement.parts[0].parts.size() == 1 && statement.parts[0].parts[0].kind == Kind::leave;
}

void plan(Kernel& kernel, const Outline& outline) {
  note_uses(kernel, outline);
  count_strides(kernel, outline);
  note_uses(kernel, outline);
  Planner(kernel, outline).run();
}

}  // namespace ktune::plugin::host::loops
