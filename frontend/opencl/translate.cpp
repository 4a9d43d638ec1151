#include "frontend/opencl/translate.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/opencl/library.hpp"
#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

/// Names that a translation uses, and macros of its compilers.
constexpr std::string_view taken_names[] = {"threadIdx", "blockIdx", "blockDim",
                                            "gridDim",   "warpSize", "assert",
                                            "offsetof",  "linux",    "unix"};

/// A kernel keeps its name, for profilers to show, unless C++ has another use for it.
std::string kernel_name(const std::string& name) {
  static clang::IdentifierTable& words = *[] {
    clang::LangOptions cxx;
    cxx.CPlusPlus = cxx.CPlusPlus11 = cxx.CPlusPlus20 = cxx.CXXOperatorNames = cxx.GNUKeywords = 1;
    cxx.Bool = cxx.WChar = cxx.Char8 = cxx.Coroutines = 1;
    return new clang::IdentifierTable(cxx);
  }();
  const auto known = words.find(name);
  const bool is_keyword =
      known != words.end() && known->second->getTokenID() != clang::tok::identifier;
  return is_keyword || contains(taken_names, name) ? "__cl_" + name : name;
}

std::string errors_of(const Trace& trace) {
  constexpr std::size_t most_errors = 100;
  std::string log;
  for (std::size_t i = 0; i < std::min(trace.errors.size(), most_errors); ++i)
    log += fmt::format("{}: error: {}\n", trace.errors[i].line, trace.errors[i].message);
  return log;
}

}  // namespace

bool overloads_built_in(const Parsed& parsed) {
  // A kernel gives no value, so a call that it took from a built-in shows as an error.
  return std::ranges::any_of(top_declarations(parsed), [&](const clang::Decl* declaration) {
    const clang::FunctionDecl* function = declaration->getAsFunction();
    return function != nullptr && built_in_named(identifier_of(*function)) &&
           (!is_kernel(*function, Language::opencl) || !parsed.trace.errors.empty());
  });
}

void translate(const Parsed& parsed, Inspection& inspection) {
  Translation& translation = inspection.translation;
  translation.errors = errors_of(parsed.trace);
  if (!translation.errors.empty()) return;
  std::map<std::string_view, const clang::FunctionDecl*> definitions;
  for (const clang::Decl* declaration : top_declarations(parsed)) {
    const clang::FunctionDecl* function = declaration->getAsFunction();
    if (function != nullptr && function->doesThisDeclarationHaveABody() &&
        is_kernel(*function, Language::opencl))
      definitions[identifier_of(*function)] = function;
  }
  // A kernel that is refused leaves a translator half done, so the others start again without it.
  for (bool is_done = false; !is_done;) {
    Translator translator(parsed.compiler.getASTContext());
    is_done = std::ranges::all_of(inspection.kernels, [&](const Signature& kernel) {
      if (kernel.is_overloaded || translation.refusals.contains(kernel.name)) return true;
      const std::string name = kernel_name(kernel.name);
      inspection.expressions[kernel.name] = "__opencl::" + name;
      try {
        translator.add_kernel(*definitions.at(kernel.name), name, kernel.required_block);
      } catch (const Refusal& refusal) {
        translation.refusals[kernel.name] = refusal.what();
        return false;
      }
      return true;
    });
    if (is_done) translation.text = translator.text();
  }
  if (translation.refusals.size() < inspection.kernels.size()) return;
  std::vector<std::string> reasons;
  for (const Signature& kernel : inspection.kernels)
    add_once(reasons, translation.refusals.at(kernel.name));
  translation.errors = join(reasons, "\n");
}

}  // namespace ktune::detail::frontend::opencl
