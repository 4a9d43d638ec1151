// The part of Reader that takes waits and calls out of expressions.
#include <algorithm>

#include "plugins/host/loops/read/declarations.hpp"
#include "plugins/host/loops/read/reader.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// Whether what starts at `at` is always evaluated, and may be before all else in `code`.
bool can_go_first(const Code& code, std::size_t at) {
  for (std::size_t before = 0; before < at; ++before) {
    if (code.is(before, {"sizeof", "decltype", "noexcept"}) && code.next(before + 1) > at)
      return false;
    const std::size_t open = code.opener(before);
    const bool is_around = open == code.size() || code.next(open) > at;
    const bool is_list = open < code.size() && code[open] == "(" && code.is_word(open - 1);
    if (is_around && code.is(before, {"&&", "||", "?"})) return false;
    if (is_around && code[before] == "," && !is_list) return false;
    // Some operators fix the order of their operands, so nothing before may have an effect.
    const bool has_ended = code[before] == "(" && code.next(before) <= at;
    if (has_ended && code.is_word(before - 1) && code.slice(0, at).mentions({"{", "<<", ">>"})) {
      return false;
    }
    if (code.is(before, {"++", "--"}) || (code.is_assignment(before) && !is_around)) return false;
  }
  return true;
}

}  // namespace

Code Reader::hoist(Code code, Statements& out) {
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (!code.is_word(at) || code.variable(at) != nullptr || code.is(at - 1, {".", "->"})) continue;
    const bool waits = has_wait(outline_.reach(code.slice(at, at + 1)));
    const std::size_t open = code.after_angles(at + 1);
    if (code[open] != "(" || code[at - 1] == "::") {
      if (waits)
        throw Refusal(std::string(code[at]) + " waits, and is not called by its bare name");
      continue;
    }
    Call call{std::string(code[at]), at, code.next(open), code.slice(at + 2, open - 1).list(),
              code.inside(open).list()};
    if (!waits && !(is_worth_reading_in(call) && can_go_first(code, at))) continue;
    if (!can_go_first(code, at)) {
      throw Refusal(call.name + " waits, and may be skipped or follows something with an effect");
    }
    if (code[open - 1] == ">>") throw Refusal(call.name + " has nested template arguments");
    const Nesting nesting(kernel_.depth);
    for (Code& argument : call.arguments) argument = hoist(argument, out);
    const Code result = is_wait(call.name) ? lower_wait(call, out) : read_callee(call, out);
    const bool is_whole = call.begin == 0 && call.end == code.size();
    code.replace(call.begin, call.end, result.empty() && !is_whole ? Code("void()") : result);
  }
  return code;
}

/// Each thread leaves its value in a __ktune::Meeting, and reads the outcome in the next loop.
Code Reader::lower_wait(const Call& call, Statements& out) {
  const std::string& name = call.name;
  if (!call.template_arguments.empty() || !outline_.definitions({name}).empty()) {
    throw Refusal(name + " is not the usual one");
  }
  const Kind kind = name.starts_with("__syncthreads") ? Kind::barrier : Kind::meeting;
  Code arguments, brought("0");
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    const bool is_value = index == (name.ends_with("_sync") ? 1U : 0U) && name != "__syncwarp";
    const bool is_vote = is_value && !name.starts_with("__shfl") && name != "__ktune_converged";
    const Code held = temporary(Code(is_vote ? "int" : "auto"), call.arguments[index], out);
    if (is_value) brought = held;
    if (!is_vote) arguments = arguments + "," + held;
  }
  if (is_among(name, {"__syncthreads", "__syncwarp", "__ktune_converge", "__ktune_converged"})) {
    out.push_back({kind});
    return name == "__ktune_converged" ? brought : Code();
  }
  Variable& meeting = kernel_.add({Code("::__ktune::Meeting")});
  meeting.home = Home::fixed;
  out.push_back({.kind = Kind::declaration, .variable = &meeting});
  const bool shuffles = name.starts_with("__shfl");
  out.push_back({Kind::expression,
                 meeting.mention() + (shuffles ? ".bring" : ".vote") + "(__rank," + brought + ")"});
  out.push_back({kind, shuffles ? Code() : meeting.mention() + ".tally()"});
  if (kind == Kind::barrier) return "(" + meeting.mention() + "." + name + ")";
  return meeting.mention() + "." + name + "(__rank" + arguments + ")";
}

/// A clamp in a callee would hide from the plan that neighbouring threads read neighbouring cells.
bool Reader::is_worth_reading_in(const Call& call) const {
  constexpr std::size_t most_variables = 300;
  const Definition* callee = outline_.only_definition(call.name);
  if (callee == nullptr || callee->is_template || kernel_.keeps_order || choices_ > 0 ||
      kernel_.variables.size() > most_variables || is_among(call.name, {"min", "max", "abs"}) ||
      callee->parameters.mentions({"&", "&&"}) || callee->result.mentions({"noinline"})) {
    return false;
  }
  const bool takes_index =
      std::ranges::any_of(callee->parameters.list(), [&](const Code& parameter) {
        return outline_.sort_of(parameter.slice(0, parameter.size() - 1)) == Sort::whole;
      });
  const Names reach = outline_.reach(callee->body);
  bool clamps = callee->body.mentions({"?"}) || has_any(reach, {"min", "max"});
  for (const Definition* called : outline_.definitions(reach))
    clamps |= called->body.mentions({"?"});
  if (!takes_index || !clamps || callee->body.mentions({"thread_local"}) ||
      !obstacle(call).empty()) {
    return false;
  }
  try {
    Kernel trial;
    trial.keeps_order = true;
    read(trial, *callee, {}, outline_);
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace ktune::plugin::host::loops
