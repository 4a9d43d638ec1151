#pragma once

// What is known of functions and variables without reading their definitions: those of the host
// back end's own headers, and the compiler's. A user's function of the same name is none of them.

#include <optional>

#include "frontend/host/effects.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend::host {

/// Whether the host back end's headers declare it.
bool is_runtimes(const clang::Decl& declaration);
/// Not in a library, nor in a prelude that ktune put before the source.
bool is_in_users_text(const clang::SourceManager& sources, clang::SourceLocation at);
/// threadIdx, blockIdx, blockDim or gridDim.
bool is_index(const clang::Decl& variable);
/// A barrier, shuffle or vote.
bool is_wait(const clang::FunctionDecl& function);
/// min or max of two integers.
bool is_extreme(const clang::FunctionDecl& function);
/// std::move and its kin, which return their argument.
bool is_passing(const clang::FunctionDecl& function);
/// Nothing if the body must tell.
std::optional<Effects> known_effects(const clang::FunctionDecl& function);

/// The mark that a macro such as __device__ left.
const clang::AnnotateAttr* mark_on(const clang::Decl& declaration, std::string_view mark);
inline bool is_shared(const clang::VarDecl& variable) {
  return variable.getTLSKind() != clang::VarDecl::TLS_None && !is_runtimes(variable);
}

}  // namespace ktune::detail::frontend::host
