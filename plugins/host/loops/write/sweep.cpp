#include "plugins/host/loops/write/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>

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
        text += bind(variable->initialiser);
        text += print_declaration(*variable, name) + ";\n";
      }
    }
    return text;
  }

  const std::vector<Variable*>& counters() const { return counters_; }

 private:
  bool counted_;
  std::set<const Variable*> bound_;
  std::vector<Variable*> counters_;
};

std::string print_inside(const Filter& filter) {
  std::string text = std::string("const auto __inside = [&](int __x) -> bool {\n") + thread_names;
  Bindings bindings;
  for (const Code& condition : filter) {
    text += bindings.bind(condition);
    text += fmt::format("if ({}) {{}} else return false;\n", print(condition));
  }
  return text + "return true;\n};\n";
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
      variable = &kernel.add({Code("const auto"), {}, {}, "subscript", "= +(" + index + ")"});
      variable->is_subscript = variable->is_const = true;
      variable->home = Home::recomputed;
      variable->slope = slope;
    }
    code.replace(at + 1, code.next(at) - 1, variable->mention());
  }
}

/// The clamps that a variable's slope comes from. If they follow the thread, so does the variable.
void find_clamps(Variable& variable, std::vector<Variable*>& clamps, const Outline& outline) {
  if (variable.slope != Slope::mostly || std::ranges::count(clamps, &variable) > 0) return;
  Code value = variable.is_subscript ? variable.initialiser.slice(2) : variable.value();
  std::vector<Variable*> sources;
  for (Token& token : value.tokens) {
    if (token.variable == nullptr || token.variable->slope != Slope::mostly) continue;
    sources.push_back(token.variable);
  }
  for (Variable* source : sources) source->slope = Slope::unit;
  const bool only_inherits = slope_of(value, outline) == Slope::unit;
  for (Variable* source : sources) source->slope = Slope::mostly;
  if (!only_inherits) return clamps.push_back(&variable);
  for (Variable* source : sources) find_clamps(*source, clamps, outline);
}

/// A lambda that says whether each variable has risen by one for each thread from __begin to __x.
std::string print_test(const char* name, const char* test,
                       const std::vector<Variable*>& variables) {
  Bindings bindings;
  std::string text = fmt::format("const auto {} = [&](int __x) -> bool {{\n{}", name, thread_names);
  std::string result = "true";
  for (Variable* variable : variables) {
    text += bindings.bind(variable->mention());
    result += fmt::format(" & ::__ktune::{0}({1}_0, {1}, __x - __begin)", test, variable->name);
  }
  return text + "return " + result + ";\n};\n";
}

/// Notes the counters' values at __begin, and brings __end down to where they stop rising by one.
std::string print_run(const std::vector<Variable*>& counters, const Outline& outline) {
  if (counters.empty()) return {};
  std::vector<Variable*> clamps;
  for (Variable* counter : counters) find_clamps(*counter, clamps, outline);
  std::string text = std::string("const int __x = __begin;\n") + thread_names;
  std::set<const Variable*> noted;
  Bindings bindings;
  for (const std::vector<Variable*>& variables : {counters, clamps}) {
    for (Variable* variable : variables) {
      if (!noted.insert(variable).second) continue;
      text += bindings.bind(variable->mention());
      text += fmt::format("auto {0}_0 = {0};\n", variable->name);
    }
  }
  if (!clamps.empty()) {
    text += print_test("__keeps_pace", "keeps_pace", clamps);
    text += "__end = ::__ktune::first_unlike(true, __begin + 1, __end, __keeps_pace);\n";
  }
  return text + print_test("__has_risen", "has_risen", counters) +
         "while (!__has_risen(__end - 1)) __end -= (__end - __begin) / 2;\n";
}

}  // namespace

std::string print_sweep(std::vector<Statement> statements, const Filter& filter, Kernel& kernel,
                        const Outline& outline) {
  // Declarations are shared with the tree, so they get their initialisers back below.
  std::vector<std::pair<Variable*, Code>> initialisers;
  std::map<std::string, Variable*> subscripts;
  Code all;
  for (Statement& statement : statements) {
    statement.for_each([&](Statement& part) {
      if (part.variable != nullptr) initialisers.emplace_back(part.variable, part.expressions());
      name_subscripts(part.expressions(), subscripts, kernel, outline);
      all = std::move(all) + part.expressions();
    });
  }
  const std::string next = kernel.add({.name = "next"}).name;
  Bindings bindings(true);
  std::string body = bindings.bind(all);
  if (kernel.hides_index || reads_index(outline.reach(all.without({"threadIdx"})))) {
    body +=
        "::threadIdx.x = threadIdx.x, ::threadIdx.y = threadIdx.y, ::threadIdx.z = threadIdx.z;\n";
  }
  body += "{\n";
  for (const Statement& statement : statements) body += print_statement(statement, next);
  for (auto& [variable, initialiser] : initialisers) variable->initialiser = std::move(initialiser);

  std::string text = rows(kernel) + " {\n";
  if (filter.empty()) {
    text += "const int __from = 0, __to = __width; {\n";
  } else {
    text += print_inside(filter) +
            "for (int __from = 0, __to; __from < __width; __from = __to) {\n"
            "const bool __passes = __inside(__from);\n"
            "__to = ::__ktune::first_unlike(__passes, __from + 1, __width, __inside);\n"
            "if (!__passes) continue;\n";
  }
  return text +
         "for (int __begin = __from, __end; __begin < __to; __begin = __end) {\n__end = __to;\n" +
         print_run(bindings.counters(), outline) +
         "for (int __k = 0; __k < __end - __begin; ++__k) {\nconst int __x = __begin + __k;\n" +
         thread_names + body + "}\n" + next + ":;\n}}}}\n";
}

std::string print_anyone(const Filter& filter, const Kernel& kernel) {
  return "[&] {\n" + rows(kernel) + " {\n" + print_inside(filter) +
         "for (int __x = 0; __x < __width; ++__x) if (__inside(__x)) return true;\n}\nreturn "
         "false;\n}()";
}

}  // namespace ktune::plugin::host::loops
