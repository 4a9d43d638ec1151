#include "frontend/host/loops/writer.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "frontend/host/loops/plan.hpp"
#include "frontend/host/loops/print.hpp"
#include "frontend/host/loops/sweep.hpp"
#include "frontend/host/loops/traits.hpp"

namespace ktune::detail::frontend::host {
namespace {

/// Writes what runs once as it comes, and gathers what each thread runs until it must be swept.
/// Names are unique, so a declaration that reads no memory can go before what is gathered.
class LoopWriter {
 public:
  explicit LoopWriter(Kernel& kernel) : kernel_(kernel) {}

  std::string run() {
    text_ = kernel_.by_rows ? "const int __width = ::__ktune::row_width;\n"
                              "const ::__ktune::Row __only_row{threadIdx.y, threadIdx.z, 0};\n"
                            : "const int __width = blockDim.x;\n";
    const std::size_t start = text_.size();
    for (Statement& statement : kernel_.body.parts) {
      if (statement.runs == Runs::divergent && is_guard(statement) &&
          can_filter(statement.code, statement.begin, kernel_.body.end, kernel_)) {
        narrow(negation(statement.code));
      } else {
        write(statement);
      }
    }
    sweep();
    if (has_left_) {
      text_.insert(start, fmt::format("::__ktune::Flags __alive({});\n",
                                      kernel_.by_rows ? "__width" : "::__ktune::block_threads()"));
    }
    return text_;
  }

 private:
  void write(Statement& statement) {
    if (statement.kind == Kind::declaration) return write_declaration(statement);
    if (statement.kind == Kind::storage) {
      text_ += statement.text + ";\n";
      return;
    }
    if (statement.runs == Runs::by_thread) return gathered_.push_back(statement);
    switch (statement.kind) {
      case Kind::block:
        for (Statement& part : statement.parts) write(part);
        return;
      case Kind::branch:
        return statement.runs == Runs::together ? write_branch(statement) : write_arms(statement);
      case Kind::loop:
        return write_loop(statement);
      case Kind::expression:
        prepare_for(statement.code);
        text_ += print(statement.code) + ";\n";
        return;
      default:
        sweep();
        text_ += statement.kind == Kind::leave  ? "return;\n"
                 : statement.text == "continue" ? "goto " + continues_.back() + ";\n"
                                                : statement.text + ";\n";
    }
  }

  void write_declaration(const Statement& statement) {
    const Variable& variable = *statement.variable;
    const Traits traits(variable.initialiser);
    if (variable.home >= Home::recomputed) {
      if (variable.home == Home::recomputed && traits.may_fault() && may_stop()) sweep();
      if (variable.is_stored) text_ += print_storage(variable);
      if (variable.home == Home::varying) gathered_.push_back(statement);
      return;
    }
    if (traits.may_fault()) {
      if (traits.has(effect::loads) || may_stop()) sweep();
      check_anyone();
    }
    // A large parameter is not copied again.
    text_ += variable.is_parameter && variable.sort == Sort::object
                 ? fmt::format("auto& {} = {};\n", variable.name, print(variable.initialiser))
                 : print_declaration(variable, variable.name) + "\n";
  }

  void write_branch(Statement& branch) {
    prepare_for(branch.code);
    const bool was_doubtful = is_doubtful_;
    text_ += fmt::format("if ({})", print(branch.code));
    for (Statement& arm : branch.parts) {
      text_ += &arm == &branch.parts[0] ? " {\n" : " else {\n";
      is_doubtful_ = was_doubtful;
      write(arm);
      sweep();
      text_ += "}";
    }
    text_ += "\n";
    is_doubtful_ = was_doubtful || branch.has({Kind::leave});
  }

  void write_arms(Statement& branch) {
    Expression condition = branch.code;
    if (!can_filter(condition, branch.begin, branch.end, kernel_)) {
      condition = new_flags();
      set_flag(condition, branch.code, branch);
    }
    for (Statement& arm : branch.parts) {
      if (arm.parts.empty()) continue;
      under(&arm == &branch.parts[0] ? condition : negation(condition), arm, [&] { write(arm); });
    }
  }

  void write_loop(Statement& loop) {
    if (loop.runs == Runs::together) return write_rounds(loop, {});
    const Expression flag = new_flags();
    set_flag(flag, {Op::constant, "true"}, loop);
    under(flag, loop, [&] { write_rounds(loop, flag); });
  }

  /// Threads that fail the test clear `flag`. Without one, all pass or fail together.
  void write_rounds(Statement& loop, const Expression& flag) {
    const bool has_returns = loop.has({Kind::leave});
    const auto test = [&] {
      if (flag.empty()) {
        sweep();
        check_anyone();
        text_ += fmt::format("if ({}) {{}} else break;\n", print(loop.code));
      } else {
        set_flag(flag, loop.code, loop);
        sweep();
        text_ += fmt::format("if (!{}) break;\n", print_anyone(filter(), kernel_));
        is_doubtful_ = false;
      }
    };
    sweep();
    check_anyone();
    has_left_ |= has_returns;
    is_doubtful_ = has_returns;
    continues_.push_back(continue_label(loop));
    text_ += "for (;;) {\n";
    write(loop.parts[0]);
    if (!loop.tests_last) test();
    text_ += "{\n";
    write(loop.parts[1]);
    sweep();
    text_ += "}\n" + continues_.back() + ":;\n";
    is_doubtful_ = has_returns;
    write(loop.parts[2]);
    if (loop.tests_last) test();
    sweep();
    text_ += "}\n";
    continues_.pop_back();
    is_doubtful_ = has_returns;
  }

  /// Writes a statement for the threads that meet a condition.
  template <class Write>
  void under(const Expression& condition, const Statement& statement, const Write& write_it) {
    sweep();
    const bool was_doubtful = is_doubtful_;
    narrow(condition);
    exits_.push_back(kernel_.add({.name = "nobody"}).name);
    text_ += "{\n";
    write_it();
    sweep();
    text_ += "}\n" + exits_.back() + ":;\n";
    exits_.pop_back();
    conditions_.pop_back();
    is_doubtful_ = was_doubtful || statement.has({Kind::leave});
  }

  void narrow(const Expression& condition) {
    sweep();
    conditions_.push_back(condition);
    is_doubtful_ = true;
  }

  Filter filter() const {
    Filter all = conditions_;
    if (has_left_) all.insert(all.begin(), flag_in("__alive"));
    return all;
  }

  /// Returns the current thread's flag.
  Expression new_flags() {
    const std::string name = kernel_.add({.name = "flags"}).name;
    text_ += "::__ktune::Flags " + name + ";\n";
    return flag_in(name);
  }

  static Expression flag_in(const std::string& flags) {
    return {.op = Op::other, .form = flags + ".at[__rank]", .effects = effect::acts};
  }

  void set_flag(const Expression& flag, const Expression& value, const Statement& origin) {
    gathered_.push_back(
        {.kind = Kind::expression, .code = assignment(flag, "=", value), .begin = origin.begin});
  }

  /// Before an expression that runs once.
  void prepare_for(const Expression& code) {
    sweep();
    if (Traits(code).may_fault()) check_anyone();
  }

  /// Skips what follows if no thread would have got there.
  void check_anyone() {
    if (!std::exchange(is_doubtful_, false)) return;
    text_ += fmt::format("if (!{}) {};\n", print_anyone(filter(), kernel_),
                         exits_.empty() ? "return" : "goto " + exits_.back());
  }

  /// Whether a thread may not get past what is gathered.
  bool may_stop() {
    bool found = false;
    for (Statement& statement : gathered_) {
      statement.for_each([&](Statement& part) {
        found |= part.kind == Kind::leave || part.expression().has(effect::stops);
      });
    }
    return found;
  }

  /// Stores the variables that an earlier sweep declared, and that this one may use.
  void note_survivors() {
    const auto note = [&](Variable* variable) {
      if (variable != nullptr && swept_.contains(variable)) variable->is_stored = true;
    };
    for (Statement& statement : gathered_) {
      for (Variable* variable : swept_) {
        if (variable->escapes && statement.begin < variable->end) note(variable);
      }
      statement.for_each([&](Statement& part) {
        part.expression().for_each([&](const Expression& each) { note(each.variable); });
      });
    }
    for (const Statement& statement : gathered_) {
      if (statement.variable != nullptr) swept_.insert(statement.variable);
    }
  }

  void sweep() {
    if (gathered_.empty()) return;
    note_survivors();
    text_ += print_sweep(gathered_, filter(), kernel_);
    for (const Statement& statement : std::exchange(gathered_, {})) {
      if (statement.has({Kind::leave})) has_left_ = is_doubtful_ = true;
    }
  }

  Kernel& kernel_;
  std::string text_;
  std::vector<Statement> gathered_;
  std::set<Variable*> swept_;
  Filter conditions_;
  std::vector<std::string> exits_, continues_;  ///< Labels.
  bool has_left_ = false;                       ///< Some threads may have returned.
  bool is_doubtful_ = false;                    ///< No thread may pass the filter.
};

}  // namespace

std::string write_body(Kernel& kernel) {
  // The first time finds the variables that must be stored.
  LoopWriter(kernel).run();
  return LoopWriter(kernel).run();
}

}  // namespace ktune::detail::frontend::host
