// The translator's rules for calls, of the source's functions and of OpenCL's.

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/translate/opencl/library.hpp"
#include "core/translate/opencl/translator.hpp"

namespace ktune::detail::translate {
namespace {

/// What to call, and the form of its result.
using Callee = std::optional<Term>;

/// A back end may read these for itself, so they are written out where the axis is known.
constexpr std::pair<std::string_view, std::string_view> work_item_values[] = {
    {"get_global_id", "((unsigned long)blockIdx.@ * blockDim.@ + threadIdx.@)"},
    {"get_global_size", "((unsigned long)gridDim.@ * blockDim.@)"},
    {"get_local_id", "((unsigned long)threadIdx.@)"},
    {"get_local_size", "((unsigned long)blockDim.@)"},
    {"get_group_id", "((unsigned long)blockIdx.@)"},
    {"get_num_groups", "((unsigned long)gridDim.@)"}};
constexpr std::pair<std::string_view, std::string_view> synonyms[] = {
    {"native_", ""},          {"half_", ""},       {"fast_", ""},
    {"atom_", "atomic_"},     {"read_mem", "mem"}, {"write_mem", "mem"},
    {"get_enqueued_", "get_"}};
constexpr std::string_view reductions[] = {"dot", "length", "distance", "any", "all"};

bool strip_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

bool strip_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) text.remove_suffix(suffix.size());
  return found;
}

/// The letter of a rounding mode, or a space for the default.
char strip_rounding(std::string_view& name) {
  for (const std::string_view suffix : {"_rte", "_rtz", "_rtp", "_rtn"}) {
    if (strip_suffix(name, suffix)) return suffix.back();
  }
  return ' ';
}

/// as_float4 and convert_int2_sat_rte
Callee conversion(std::string_view name) {
  std::string call = "as_type<@>";
  if (strip_prefix(name, "convert_")) {
    const char rounding = strip_rounding(name);
    call = fmt::format("convert<@, {}, '{}'>", strip_suffix(name, "_sat"), rounding);
  } else if (!strip_prefix(name, "as_")) {
    return std::nullopt;
  }
  const std::optional<BuiltInType> type = built_in_type(name);
  return type ? Callee({replace_all(call, "@", type->definition), type->form}) : std::nullopt;
}

/// vload4 and vstorea_half3_rtz
Callee transfer(std::string_view name, const std::vector<Term>& given) {
  const bool loads = strip_prefix(name, "vload");
  if (!loads && !strip_prefix(name, "vstore")) return std::nullopt;
  const bool is_aligned = strip_prefix(name, "a_half");
  const bool of_halves = is_aligned || strip_prefix(name, "_half");
  const char rounding = of_halves && !loads ? strip_rounding(name) : ' ';
  const std::optional<BuiltInType> type = built_in_type("float" + std::string(name));
  if (!type || given.empty() || !given.back().form.is_address()) return std::nullopt;
  const int lanes = type->form.lanes;
  const int stride = is_aligned && lanes == 3 ? 4 : lanes;
  if (!of_halves) {
    return Term{fmt::format("{}<{}>", loads ? "vload" : "vstore", lanes),
                numbers(given.back().form.target->number, lanes)};
  }
  return Term{loads ? fmt::format("vload_half<{}, {}>", lanes, stride)
                    : fmt::format("vstore_half<{}, {}, '{}'>", lanes, stride, rounding),
              type->form};
}

Callee library_function(std::string name, const std::vector<Term>& given) {
  for (const auto& [prefix, replacement] : synonyms) {
    if (name.starts_with(prefix)) name.replace(0, prefix.size(), replacement);
  }
  if (!is_built_in_function(name)) return std::nullopt;
  Form form;
  for (const Term& argument : given) {
    if (!argument.form.is_address()) form = combined(form, argument.form);
  }
  if (contains(reductions, name)) form = numbers(form.number, 1);
  if (name.starts_with("shuffle") && !given.empty())
    form = numbers(form.number, given.back().form.lanes);
  return Term{name, form};
}

std::string print(const Token& name, const std::vector<Term>& given) {
  std::vector<std::string> texts;
  for (const Term& argument : given) {
    if (argument.form.is_vector()) refuse(name, "printf of a vector");
    const bool is_half = argument.form.number == Form::Number::half;
    texts.push_back(is_half ? "(double)(" + argument.text + ')' : argument.text);
  }
  return "::printf(" + join(texts) + ')';
}

}  // namespace

std::string join_promoted(const std::vector<Term>& terms) {
  std::vector<std::string> texts;
  texts.reserve(terms.size());
  for (const Term& term : terms) texts.push_back(term.promoted());
  return join(texts);
}

std::vector<Term> Translator::arguments() {
  std::vector<Term> list;
  for (in_.expect("("); !in_.accept(")"); list.push_back(assignment())) {
    if (!list.empty()) in_.expect(",");
  }
  return list;
}

Term Translator::call(const Term& callee) {
  if (callee.form.kind != Form::Kind::function)
    fail(in_.peek().place, "this is called, and is not a function");
  const std::vector<Member>& wanted = *callee.form.members;
  std::vector<std::string> texts;
  for (const Term& argument : arguments()) {
    texts.push_back(texts.size() < wanted.size() ? argument.converted(wanted[texts.size()].form)
                                                 : argument.text);
  }
  return {callee.text + '(' + join(texts) + ')', *callee.form.target};
}

Term Translator::built_in_call() {
  const std::string mark = in_.mark();
  const Token& name = in_.take();
  if (in_.peek() != "(") fail_on_name(name);
  const std::vector<Term> given = arguments();
  if (name == "barrier" || name == "work_group_barrier" || name == "wait_group_events")
    return {mark + "__syncthreads()", {Form::Kind::nothing}};
  if (name == "printf") return {mark + print(name, given)};
  if (name == "async_work_group_strided_copy" && !given.empty() && given[0].form.is_address()) {
    // The stride is that of the side in global memory.
    return {fmt::format("{}__cl::strided_copy_({}, {})", mark,
                        given[0].form.target->space == Space::local, join_promoted(given))};
  }
  for (const auto& [function, value] : work_item_values) {
    const std::string axis = given.size() == 1 ? given[0].literal : "";
    if (name == function && (axis == "0" || axis == "1" || axis == "2"))
      return {mark + replace_all(std::string(value), "@", std::string(1, "xyz"[axis[0] - '0']))};
  }
  Callee callee = conversion(name.text);
  if (!callee) callee = transfer(name.text, given);
  if (!callee) callee = library_function(name.text, given);
  if (!callee) fail_on_name(name);
  return {fmt::format("{}__cl::{}({})", mark, callee->text, join_promoted(given)), callee->form};
}

}  // namespace ktune::detail::translate
