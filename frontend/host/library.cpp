#include "frontend/host/library.hpp"

#include <clang/Basic/Builtins.h>

#include "base/text.hpp"

namespace ktune::detail::frontend::host {
namespace {

bool is_named(const clang::NamedDecl& declaration, std::initializer_list<std::string_view> names) {
  return contains(names, identifier_of(declaration));
}

std::optional<Effects> runtime_effects(const clang::FunctionDecl& function) {
  using namespace effect;
  if (is_wait(function)) {
    const std::string_view name = identifier_of(function);
    const bool has_mask = name.ends_with("_sync") || name.starts_with("__sync");
    return acts | loads | waits | (has_mask ? 0 : in_step);
  }
  if (is_extreme(function)) return chooses;
  const std::string name = qualified_name(function);
  if (name == "__ktune::fail") return acts | stops;
  // Its memcpy changes only its own result.
  if (name == "__ktune::bit_cast") return once;
  // It is a loop around a compare-and-swap, but it waits for nobody.
  if (name == "__ktune::update") return acts | loads | watches;
  return std::nullopt;
}

Effects builtin_effects(const clang::FunctionDecl& function, unsigned id) {
  using namespace effect;
  const clang::Builtin::Context& builtins = function.getASTContext().BuiltinInfo;
  if (builtins.isConst(id) || id == clang::Builtin::BI__builtin_is_constant_evaluated) return 0;
  // Kernels are compiled with -fno-math-errno.
  if (builtins.isConstWithoutErrnoAndExceptions(id) || builtins.isConstWithoutExceptions(id))
    return once;
  if (builtins.isPure(id)) return loads | once;
  if (identifier_of(function).starts_with("__sync_")) return acts | loads | watches | orders;
  const bool prints = is_named(function, {"printf", "fprintf", "puts", "putchar"});
  const bool fences = id == clang::Builtin::BI__atomic_thread_fence ||
                      id == clang::Builtin::BI__atomic_signal_fence;
  return acts | loads | (prints || fences ? orders : 0) | (function.isNoReturn() ? stops : 0);
}

}  // namespace

bool is_runtimes(const clang::Decl& declaration) {
  const std::string* path =
      place_of(declaration.getASTContext().getSourceManager(), declaration.getLocation()).path;
  return path != nullptr && path->starts_with(system_folder);
}

bool is_in_users_text(const clang::SourceManager& sources, clang::SourceLocation at) {
  // A source that was given as text is called <source>.
  const std::string line = line_of(sources, at);
  return is_users(sources, at) && (!line.starts_with('<') || line.starts_with("<source>"));
}

bool is_index(const clang::Decl& variable) {
  const auto* named = llvm::dyn_cast<clang::VarDecl>(&variable);
  return named != nullptr && named->isFileVarDecl() &&
         is_named(*named, {"threadIdx", "blockIdx", "blockDim", "gridDim"}) && is_runtimes(*named);
}

bool is_wait(const clang::FunctionDecl& function) {
  std::string_view name = identifier_of(function);
  if (name.ends_with("_sync")) name.remove_suffix(5);
  constexpr std::string_view others[] = {"__syncwarp", "__ballot", "__any",
                                         "__all",      "__uni",    "__activemask"};
  return (name.starts_with("__syncthreads") || name.starts_with("__shfl") ||
          contains(others, name)) &&
         function.getDeclContext()->isFileContext() && is_runtimes(function);
}

bool is_extreme(const clang::FunctionDecl& function) {
  return is_named(function, {"min", "max"}) && function.getNumParams() == 2 &&
         function.getReturnType().getNonReferenceType()->isIntegerType() &&
         function.getParamDecl(1)->getType().getNonReferenceType()->isIntegerType() &&
         (is_runtimes(function) || (function.isInStdNamespace() && !is_users(function)));
}

bool is_passing(const clang::FunctionDecl& function) {
  return function.isInStdNamespace() && function.getNumParams() == 1 &&
         is_named(function, {"move", "forward", "as_const", "move_if_noexcept"});
}

std::optional<Effects> known_effects(const clang::FunctionDecl& function) {
  using namespace effect;
  if (is_runtimes(function)) {
    if (const std::optional<Effects> known = runtime_effects(function)) return known;
  }
  if (function.hasBody()) return std::nullopt;
  if (function.isTrivial()) return 0;
  if (const unsigned id = function.getBuiltinID(); id != 0) return builtin_effects(function, id);
  return acts | loads | (function.isNoReturn() ? stops : 0);
}

const clang::AnnotateAttr* mark_on(const clang::Decl& declaration, std::string_view mark) {
  for (const clang::Decl* each : declaration.redecls()) {
    for (const clang::AnnotateAttr* attribute : each->specific_attrs<clang::AnnotateAttr>()) {
      if (std::string_view(attribute->getAnnotation()) == mark) return attribute;
    }
  }
  return nullptr;
}

}  // namespace ktune::detail::frontend::host
