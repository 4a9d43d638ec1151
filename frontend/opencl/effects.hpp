#pragma once

#include <clang/AST/Expr.h>
#include <llvm/ADT/DenseMap.h>

namespace ktune::detail::frontend::opencl {

/// What evaluating something may change. Clang's own answer counts every call of the source's
/// functions, most of which only compute a value.
class Effects {
 public:
  using Set = unsigned;
  static constexpr Set on_variables = 1;  ///< It assigns a private variable by its name.
  static constexpr Set on_memory = 2;     ///< It assigns anything else, or reads what is volatile.
  static constexpr Set of_calls = 4;      ///< It calls a function that has either of these two.
  static constexpr Set any = on_variables | on_memory | of_calls;

  Set of(const clang::Stmt& statement);

 private:
  Set own(const clang::Stmt& statement);

  llvm::DenseMap<const clang::Stmt*, Set> known_;
};

}  // namespace ktune::detail::frontend::opencl
