#include "frontend/host/loops/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "frontend/host/loops/print.hpp"
#include "frontend/host/loops/slopes.hpp"
#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

constexpr const char* thread_names =
    "const uint3 threadIdx{unsigned(__x), __row.y, __row.z}; const long __rank = __row.rank + "
    "__x;\n";

std::string rows(const Kernel& kernel) {
  return kernel.by_rows ? "if (const ::__ktune::Row __row = __only_row; true)"
                        : "for (::__ktune::Row __row{}; __row.exists(); __row.advance())";
}

bool has_slope(const Variable& variable) {
  return variable.slope == Slope::unit || variable.slope == Slope::mostly;
}

/// Declares the recomputed variables that code needs, each once and after those it is made from.
class Bindings {
 public:
  /// With `counted`, one that has a slope is its value at the run's start plus __k.
  explicit Bindings(bool counted = false) : counted_(counted) {}

  std::string bind(const Expression& code) {
    std::string text;
    code.for_each([&](const Expression& part) {
      Variable* variable = part.variable;
      if (variable == nullptr || variable->home != Home::recomputed ||
          !bound_.insert(variable).second)
        return;
      if (counted_ && has_slope(*variable)) {
        counters_.push_back(variable);
        text += fmt::format("{0} {1} = ({0}){1}_0 + __k;\n", variable->type, variable->name);
      } else {
        const Nesting nesting(depth_);
        text += bind(variable->initialiser);
        text += print_declaration(*variable, variable->name) + "\n";
      }
    });
    return text;
  }

  const std::vector<Variable*>& counters() const { return counters_; }

 private:
  bool counted_;
  int depth_ = 0;
  std::set<const Variable*> bound_;
  std::vector<Variable*> counters_;
};

/// A lambda that says whether the thread __x passes.
std::string print_passes(const Filter& filter) {
  std::string text = std::string("[&](int __x) -> bool {\n") + thread_names;
  Bindings bindings;
  for (const Expression& condition : filter) {
    text += bindings.bind(condition);
    text += fmt::format("if ({}) {{}} else return false;\n", print(condition));
  }
  return text + "return true;\n}";
}

/// Where the run that starts at `begin` ends, because a mark changes or `end` is reached.
std::string print_run_end(const char* begin, const char* end, const Marks& marks) {
  if (marks.empty()) return end;
  Bindings bindings;
  std::string variables, list;
  for (const Expression& mark : marks) {
    variables += bindings.bind(mark);
    list += print(mark) + ",\n";
  }
  return fmt::format(
      "::__ktune::run_end({}, {}, [&](int __x) {{\n{}{}return ::__ktune::Marks<{}>{{{{{}}}}};\n}})",
      begin, end, thread_names, variables, marks.size(), list);
}

/// A filter, sorted by how it is tested.
struct Tests {
  Tests(const Filter& filter) {
    for (const Expression& condition : filter) {
      (mark_steadiness(condition, marks) ? steady : scanned).push_back(condition);
    }
    // So deep in divergent code runs are short, and finding them only lengthens the compile.
    const auto is_branch = [](const Expression& condition) {
      return !condition.form.starts_with("__alive");
    };
    if (std::ranges::count_if(scanned, is_branch) > 1) single.swap(scanned);
  }

  Filter steady;  ///< At the ends of runs, which have the same marks.
  Marks marks;
  Filter scanned;  ///< For each thread, in a loop that finds runs.
  Filter single;   ///< For each thread, just before its statements.
};

/// Opens three blocks, in which the threads from __from up to __to of __row are a run.
std::string open_runs(const Tests& tests, const Kernel& kernel) {
  std::string text = rows(kernel) + " {\n";
  if (tests.steady.empty()) {
    text += "{ const int __first = 0, __last = __width;\n";
  } else {
    text += fmt::format(
        "for (int __first = 0, __last; __first < __width; __first = __last) {{\n"
        "__last = {};\nif (!{}(__first)) continue;\n",
        print_run_end("__first", "__width", tests.marks), print_passes(tests.steady));
  }
  if (tests.scanned.empty()) return text + "{ const int __from = __first, __to = __last;\n";
  return text + "const auto __inside = " + print_passes(tests.scanned) +
         ";\n"
         "for (int __from = __first, __to; __from < __last; __from = __to) {\n"
         "const bool __passes = __inside(__from);\n"
         "__to = ::__ktune::first_unlike(__passes, __from + 1, __last, __inside);\n"
         "if (!__passes) continue;\n";
}

/// Makes each subscript with a slope a variable.
void name_subscripts(Expression& code, std::map<std::string, Variable*>& named, Kernel& kernel) {
  if ((code.op == Op::memory || code.op == Op::element) && code.operands.size() == 2) {
    Expression& index = code.operands[1];
    const Traits traits(index);
    const bool may_rise = traits.is_repeatable() && !traits.has(effect::faults) && traits.by_x;
    if (const Slope slope = may_rise ? slope_of(index) : Slope::other; slope != Slope::other) {
      Variable*& variable = named[print(index)];
      if (variable == nullptr) {
        variable = &kernel.add({"subscript", "long", Sort::whole, index});
        variable->home = Home::recomputed;
        variable->slope = slope;
      }
      index = variable->value();
    }
  }
  for (Expression& operand : code.operands) name_subscripts(operand, named, kernel);
}

/// Opens a block in which the counters rise by one from __begin, where they are NAME_0, to __end.
std::string open_rises(const std::vector<Variable*>& counters) {
  if (counters.empty()) return "{ const int __begin = __from, __end = __to;\n";
  Marks marks;
  Bindings bindings;
  std::string firsts;
  for (Variable* counter : counters) {
    mark_rise(*counter, marks);
    firsts += bindings.bind(counter->value());
    firsts += fmt::format("auto {0}_0 = {0};\n", counter->name);
  }
  return "for (int __begin = __from, __end; __begin < __to; __begin = __end) {\n__end = " +
         print_run_end("__begin", "__to", marks) + ";\nconst int __x = __begin;\n" + thread_names +
         firsts;
}

}  // namespace

std::string print_sweep(std::vector<Statement> statements, const Filter& filter, Kernel& kernel) {
  const Tests tests(filter);
  const bool has_runs = tests.single.empty();
  // Declarations are shared with the tree, so they get their initialisers back below.
  std::vector<std::pair<Variable*, Expression>> initialisers;
  std::map<std::string, Variable*> subscripts;
  Expression all{Op::other};
  for (Statement& statement : statements) {
    statement.for_each([&](Statement& part) {
      if (part.variable != nullptr) initialisers.emplace_back(part.variable, part.expression());
      if (has_runs) name_subscripts(part.expression(), subscripts, kernel);
      all.operands.push_back(part.expression());
    });
  }
  const std::string next = kernel.add({.name = "next"}).name;
  Bindings bindings(has_runs);
  std::string body = has_runs ? "" : "if (!" + print_passes(tests.single) + "(__x)) continue;\n";
  body += bindings.bind(all);
  if (all.has(effect::reads_thread)) {
    body +=
        "::threadIdx.x = threadIdx.x, ::threadIdx.y = threadIdx.y, ::threadIdx.z = threadIdx.z;\n";
  }
  body += "{\n";
  for (const Statement& statement : statements) body += print_statement(statement, next);
  for (auto& [variable, initialiser] : initialisers) variable->initialiser = std::move(initialiser);

  // Or GCC writes out each of the iterations that are left over from the vector loop.
  return open_runs(tests, kernel) + open_rises(bindings.counters()) +
         "#pragma GCC unroll 1\n"
         "for (int __k = 0; __k < __end - __begin; ++__k) {\nconst int __x = __begin + __k;\n" +
         thread_names + body + "}\n" + next + ":;\n}}}}}\n";
}

std::string print_anyone(const Filter& filter, const Kernel& kernel) {
  return "[&] {\n" + rows(kernel) + " {\nconst auto __inside = " + print_passes(filter) + ";\n" +
         "for (int __x = 0; __x < __width; ++__x) if (__inside(__x)) return true;\n}\nreturn "
         "false;\n}()";
}

}  // namespace ktune::detail::frontend::host
