#include "plugins/host/loops/write/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/host/loops/plan/slopes.hpp"
#include "plugins/host/loops/plan/traits.hpp"
#include "plugins/host/loops/write/print.hpp"

namespace ktune::plugin::host::loops {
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

  std::string bind(const Code& code) {
    std::string text;
    for (const Token& token : code.tokens) {
      Variable* variable = token.variable;
      if (variable == nullptr || variable->home != Home::recomputed) continue;
      if (!bound_.insert(variable).second) continue;
      const std::string& name = variable->name;
      if (counted_ && has_slope(*variable)) {
        counters_.push_back(variable);
        // The first does not compile for a class that takes real subscripts.
        const std::string type = fmt::format(
            fmt::runtime(variable->is_subscript ? "decltype(long({}_0 | 0))" : "decltype({}_0)"),
            name);
        text += fmt::format("const {0} {1} = ({0}){1}_0 + __k;\n", type, name);
      } else {
        const Nesting nesting(depth_);
        text += bind(variable->initialiser);
        text += print_declaration(*variable, name) + ";\n";
      }
    }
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
  for (const Code& condition : filter) {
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
  for (const Code& mark : marks) {
    variables += bindings.bind(mark);
    list += print(mark) + ",\n";
  }
  return fmt::format(
      "::__ktune::run_end({}, {}, [&](int __x) {{\n{}{}return ::__ktune::Marks<{}>{{{{{}}}}};\n}})",
      begin, end, thread_names, variables, marks.size(), list);
}

/// A filter, sorted by how it is tested.
struct Tests {
  Tests(const Filter& filter, const Outline& outline) {
    for (const Code& condition : filter) {
      (mark_steadiness(condition, outline, marks) ? steady : scanned).push_back(condition);
    }
    // So deep in divergent code runs are short, and finding them only lengthens the compile.
    const auto is_branch = [](const Code& condition) { return condition[0] != "__alive"; };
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
void name_subscripts(Code& code, std::map<std::string, Variable*>& named, Kernel& kernel,
                     const Outline& outline) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] != "[") continue;
    const Code index = code.inside(at);
    const Traits traits(index, outline);
    if (!traits.is_repeatable() || traits.divides || !traits.by_x) continue;
    const Slope slope = slope_of(index, outline);
    if (slope == Slope::other) continue;
    Variable*& variable = named[index.text()];
    if (variable == nullptr) {
      variable = &kernel.add({Code("const auto"), {}, {}, "subscript", "= (" + index + ")"});
      variable->is_subscript = variable->is_const = true;
      variable->home = Home::recomputed;
      variable->slope = slope;
    }
    code.replace(at + 1, code.next(at) - 1, variable->mention());
  }
}

/// Opens a block in which the counters rise by one from __begin, where they are NAME_0, to __end.
std::string open_rises(const std::vector<Variable*>& counters, const Outline& outline) {
  if (counters.empty()) return "{ const int __begin = __from, __end = __to;\n";
  Marks marks;
  Bindings bindings;
  std::string firsts;
  for (Variable* counter : counters) {
    mark_rise(*counter, outline, marks);
    firsts += bindings.bind(counter->mention());
    firsts += fmt::format("auto {0}_0 = {0};\n", counter->name);
  }
  return "for (int __begin = __from, __end; __begin < __to; __begin = __end) {\n__end = " +
         print_run_end("__begin", "__to", marks) + ";\nconst int __x = __begin;\n" + thread_names +
         firsts;
}

}  // namespace

std::string print_sweep(std::vector<Statement> statements, const Filter& filter, Kernel& kernel,
                        const Outline& outline) {
  const Tests tests(filter, outline);
  const bool has_runs = tests.single.empty();
  // Declarations are shared with the tree, so they get their initialisers back below.
  std::vector<std::pair<Variable*, Code>> initialisers;
  std::map<std::string, Variable*> subscripts;
  Code all;
  for (Statement& statement : statements) {
    statement.for_each([&](Statement& part) {
      if (part.variable != nullptr) initialisers.emplace_back(part.variable, part.expressions());
      if (has_runs) name_subscripts(part.expressions(), subscripts, kernel, outline);
      all = std::move(all) + part.expressions();
    });
  }
  const std::string next = kernel.add({.name = "next"}).name;
  Bindings bindings(has_runs);
  std::string body = has_runs ? "" : "if (!" + print_passes(tests.single) + "(__x)) continue;\n";
  body += bindings.bind(all);
  if (kernel.hides_index || reads_index(outline.reach(all.without({"threadIdx"})))) {
    body +=
        "::threadIdx.x = threadIdx.x, ::threadIdx.y = threadIdx.y, ::threadIdx.z = threadIdx.z;\n";
  }
  body += "{\n";
  for (const Statement& statement : statements) body += print_statement(statement, next);
  for (auto& [variable, initialiser] : initialisers) variable->initialiser = std::move(initialiser);

  // Or GCC writes out each of the iterations that are left over from the vector loop.
  return open_runs(tests, kernel) + open_rises(bindings.counters(), outline) +
         "#pragma GCC unroll 1\n"
         "for (int __k = 0; __k < __end - __begin; ++__k) {\nconst int __x = __begin + __k;\n" +
         thread_names + body + "}\n" + next + ":;\n}}}}}\n";
}

std::string print_anyone(const Filter& filter, const Kernel& kernel) {
  return "[&] {\n" + rows(kernel) + " {\nconst auto __inside = " + print_passes(filter) + ";\n" +
         "for (int __x = 0; __x < __width; ++__x) if (__inside(__x)) return true;\n}\nreturn "
         "false;\n}()";
}

}  // namespace ktune::plugin::host::loops
