#include "plugins/common/gpu/table.hpp"

const ktune_plugin* ktune_get_plugin() {
  static const ktune_plugin table = ktune::plugin::gpu::make_table("hip", KTUNE_LANGUAGE_HIP);
  return &table;
}
