#pragma once

#include <string>
#include <string_view>

namespace ktune::plugin::host {

/// Stands between the prelude and the user's text, and survives preprocessing.
constexpr std::string_view source_marker = "namespace __ktune_source {}";

/// Turns what macros cannot into plain C++, in a preprocessed CUDA or HIP source:
///
/// - A __shared__ variable becomes thread-local, and an extern one a reference to the block's
///   dynamic shared memory.
/// - __device__ and __constant__ variables are listed in __ktune_variables.
/// - __launch_bounds__ moves into the kernel's body, where it leaves a trace in the object file.
/// - A store to a volatile array waits for the warp, as code that counts on lockstep expects.
/// - __restrict__ goes if threads may wait for each other, because it would tell the compiler
///   that nothing else writes the array in the meantime.
std::string rewrite_gpu_source(std::string_view preprocessed);

}  // namespace ktune::plugin::host
