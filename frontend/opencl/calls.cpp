// Calls of the source's functions and of OpenCL's. Clang has chosen the overload and converted the
// arguments, so a template of the library gets the types that the built-in has.

#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/opencl/library.hpp"
#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

/// A back end may read these for itself, so they are written out where the axis is known.
constexpr std::pair<std::string_view, std::string_view> work_item_values[] = {
    {"get_global_id", "((unsigned long)blockIdx.@ * blockDim.@ + threadIdx.@)"},
    {"get_global_size", "((unsigned long)gridDim.@ * blockDim.@)"},
    {"get_local_id", "((unsigned long)threadIdx.@)"},
    {"get_local_size", "((unsigned long)blockDim.@)"},
    {"get_group_id", "((unsigned long)blockIdx.@)"},
    {"get_num_groups", "((unsigned long)gridDim.@)"}};

/// The letter of the rounding mode that a built-in's name ends in, or a space for the default.
char rounding_of(std::string_view name) {
  return name.size() > 4 && name.substr(name.size() - 4, 3) == "_rt" ? name.back() : ' ';
}

/// A format of printf with a conversion for each lane, in place of each one for a vector.
/// CUDA lacks the length "hh", so `casts` gets what each argument needs in its place.
std::string with_lanes_apart(std::string_view format, std::vector<std::string>& casts) {
  std::string result;
  for (std::size_t at = 0; at < format.size();) {
    const std::size_t end = format[at] == '%' ? format.find_first_of("%diouxXfFeEgGaAcsp", at + 1)
                                              : std::string_view::npos;
    if (end == std::string_view::npos) {
      result += format[at++];
      continue;
    }
    std::string one(format.substr(at, end + 1 - at));
    at = end + 1;
    unsigned long lanes = 1;
    if (const std::size_t vector = one.find('v'); vector != std::string::npos) {
      const std::size_t length = one.find_first_not_of("0123456789", vector + 1);
      lanes = std::min(std::strtoul(&one[vector + 1], nullptr, 10), 16UL);
      // "hl" is for 32 bits, and reals are passed as doubles whatever they were.
      const bool keeps_length =
          contains(std::string_view("diouxX"), one.back()) && one.compare(length, 2, "hl") != 0;
      one.erase(vector, (keeps_length ? length : one.size() - 1) - vector);
    }
    if (one.back() != '%') casts.emplace_back();
    if (const std::size_t length = one.find("hh");
        length != std::string::npos && one.back() != '%') {
      casts.back() =
          one.back() == 'd' || one.back() == 'i' ? "(int)(signed char)" : "(int)(unsigned char)";
      one.erase(length, 2);
    }
    result += join(std::vector(lanes, one), ",");
  }
  return result;
}

}  // namespace

std::string Translator::call(const clang::CallExpr& call) {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  if (callee == nullptr) refuse("a call through a block or a pointer");
  const std::vector<const Expr*> arguments(call.arg_begin(), call.arg_end());
  const clang::FunctionDecl* definition = callee->getDefinition();
  const std::string_view name = identifier_of(*callee);
  if (definition == nullptr) {
    if (name == "printf") return print_call(call);
    if (std::optional<std::string> constant = folded(call)) return std::move(*constant);
    if (!built_in_named(name) && !callee->isImplicit() && is_users(*callee))
      fail(fmt::format("{} is declared and not defined", name));
  }
  return in_order(arguments, Effects::any, [&] {
    place_ = call.getExprLoc();
    if (definition == nullptr) return built_in_call(call, name);
    std::vector<std::string> texts;
    texts.reserve(arguments.size());
    for (const Expr* argument : arguments) texts.push_back(expression(*argument));
    return mark(call.getExprLoc()) + function_name(*definition) + '(' + join(texts) + ')';
  });
}

std::string Translator::built_in_call(const clang::CallExpr& call, std::string_view name) {
  if (name == "__builtin_expect") return '(' + exact(*call.getArg(0)) + ')';
  if (name == "__builtin_assume" || name == "__builtin_unreachable") return "((void)0)";
  const std::optional<std::string> known = built_in_named(name);
  if (!known) refuse(name);
  if (*known == "barrier") {
    std::string steps;
    for (const Expr* argument : call.arguments()) {
      if (effects_.of(*argument) != 0) steps += "(void)" + enclosed(*argument) + ", ";
    }
    const std::string barrier = mark(call.getExprLoc()) + "__syncthreads()";
    return steps.empty() ? barrier : '(' + steps + barrier + ')';
  }
  for (const auto& [function, value] : work_item_values) {
    Expr::EvalResult axis;
    if (*known == function && call.getArg(0)->EvaluateAsInt(axis, context_) &&
        axis.Val.getInt().ult(3)) {
      return replace_all(std::string(value), "@",
                         std::string(1, "xyz"[axis.Val.getInt().getZExtValue()]));
    }
  }
  const std::string function = library_function(call, name);
  std::vector<std::string> texts;
  for (const Expr* argument : call.arguments()) texts.push_back(exact(*argument));
  return function + '(' + join(texts) + ')';
}

/// With the template arguments that its own arguments do not give.
std::string Translator::library_function(const clang::CallExpr& call, std::string_view name) {
  const std::string family = built_in_named(name).value_or("");
  std::string function = library(family);
  if (family == "convert") {
    return fmt::format("{}<{}, {}, '{}'>", function, value_type(call.getType()),
                       name.find("_sat") != std::string_view::npos, rounding_of(name));
  }
  if (family == "async_work_group_strided_copy") {
    // The stride is that of the side in global memory.
    const QualType target = call.getArg(0)->getType()->getPointeeType();
    return fmt::format("{}<{}>", function, target.getAddressSpace() == clang::LangAS::opencl_local);
  }
  const bool stores = family.starts_with("vstore");
  if (!stores && !family.starts_with("vload")) return function;
  const unsigned lanes = lanes_of(stores ? call.getArg(0)->getType() : call.getType());
  if (!family.ends_with("_half")) return fmt::format("{}<{}>", function, lanes);
  const unsigned stride = lanes == 3 && name.find("a_half") != std::string_view::npos ? 4 : lanes;
  return stores ? fmt::format("{}<{}, {}, '{}'>", function, lanes, stride, rounding_of(name))
                : fmt::format("{}<{}, {}>", function, lanes, stride);
}

std::string Translator::print_call(const clang::CallExpr& call) {
  const auto* format = llvm::dyn_cast<clang::StringLiteral>(call.getArg(0)->IgnoreParenImpCasts());
  std::vector<std::string> casts;
  std::vector<std::string> texts{format != nullptr
                                     ? string_literal(with_lanes_apart(format->getBytes(), casts))
                                     : "(const char*)" + enclosed(*call.getArg(0))};
  std::string steps;
  casts.resize(call.getNumArgs());
  auto narrowing = casts.begin();
  for (const Expr* argument : llvm::drop_begin(call.arguments())) {
    const QualType type = argument->getType();
    const std::string name = temporary(value_type(type));
    steps += fmt::format("{} = {}, ", name, expression(*argument));
    const std::string cast = lane_of(type)->isRealFloatingType() ? "(double)" : *narrowing;
    ++narrowing;
    if (type->isVectorType() && format == nullptr)
      refuse("printf of a vector with a format that is no literal");
    for (unsigned lane = 0; lane < lanes_of(type); ++lane)
      texts.push_back(cast + name + (type->isVectorType() ? fmt::format(".s[{}]", lane) : ""));
  }
  return fmt::format("({}{}{}(::printf({})))", steps, mark(call.getExprLoc()), library("printed"),
                     join(texts));
}

}  // namespace ktune::detail::frontend::opencl
