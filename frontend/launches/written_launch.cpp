#include "frontend/launches/written_launch.hpp"

namespace ktune::detail::frontend {

std::optional<WrittenLaunch> as_launch(const clang::CallExpr& call) {
  const auto named = [](const clang::Expr* kernel) {
    const auto* address = llvm::dyn_cast<clang::UnaryOperator>(kernel->IgnoreParenCasts());
    return (address != nullptr ? address->getSubExpr() : kernel)->IgnoreParenCasts();
  };
  if (const auto* launch = llvm::dyn_cast<clang::CUDAKernelCallExpr>(&call)) {
    const clang::CallExpr* shape = launch->getConfig();
    if (shape == nullptr || shape->getNumArgs() < 3) return std::nullopt;
    return WrittenLaunch{&call, named(call.getCallee()), shape->getArg(0), shape->getArg(1),
                         shape->getArg(2)};
  }
  const clang::FunctionDecl* function = call.getDirectCallee();
  const std::string_view name = function == nullptr ? "" : identifier_of(*function);
  if ((name != "cudaLaunchKernel" && name != "cudaLaunchCooperativeKernel") ||
      call.getNumArgs() < 5)
    return std::nullopt;
  return WrittenLaunch{&call, named(call.getArg(0)), call.getArg(1), call.getArg(2),
                       call.getArg(4)};
}

std::uint32_t instances_of(const clang::FunctionDecl& kernel) {
  const clang::FunctionTemplateDecl* generic = kernel.getPrimaryTemplate();
  if (generic == nullptr) generic = kernel.getDescribedFunctionTemplate();
  if (generic == nullptr) return 1;
  std::uint32_t count = 0;
  for (const clang::FunctionDecl* each : generic->specializations())
    count += each->isReferenced() || each->isDefined() ? 1 : 0;
  return count;
}

}  // namespace ktune::detail::frontend
