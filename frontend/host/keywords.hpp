#pragma once

#include "frontend/expanded_source.hpp"
#include "frontend/tree.hpp"

namespace ktune::detail::frontend::host {

/// Comes after the runtime's headers, and makes CUDA's keywords leave marks in Clang's tree.
inline constexpr std::string_view marking_macros = R"(
#undef __global__
#undef __device__
#undef __constant__
#undef __managed__
#undef __launch_bounds__
#define __global__ __attribute__((__annotate__("ktune_kernel")))
#define __device__ __attribute__((__annotate__("ktune_device")))
#define __constant__ __device__
#define __managed__ __device__
#define __launch_bounds__(...) __attribute__((__annotate__("ktune_bounds", __VA_ARGS__)))
)";

/// nvcc lets a variable hide a template's parameter, and C++ does not. Renames those that are
/// declared at these places.
void rename_hiding_variables(const std::vector<const clang::Decl*>& declarations,
                             const std::set<clang::SourceLocation>& places, ExpandedSource& source);

/// Turns what is left of CUDA's keywords into plain C++:
///
/// - The marks go.
/// - An extern __shared__ array becomes a reference to the block's dynamic shared memory.
/// - __restrict__ goes if threads may wait for each other, because it would tell the compiler that
///   nothing else writes the array in the meantime.
///
/// Returns the definition of __ktune_variables, which lists the device's variables.
std::string rewrite_keywords(const std::vector<const clang::Decl*>& declarations, bool may_wait,
                             const clang::SourceManager& sources, ExpandedSource& source);

}  // namespace ktune::detail::frontend::host
