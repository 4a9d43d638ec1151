#include "plugins/common/gpu/table.hpp"
#include "plugins/cuda/interception.hpp"

const ktune_plugin* ktune_get_plugin() {
  static const ktune_plugin table = [] {
    ktune_plugin made = ktune::plugin::gpu::make_table("cuda", KTUNE_LANGUAGE_CUDA);
    made.describe_interception = ktune::plugin::cuda::describe_interception;
    return made;
  }();
  return &table;
}
