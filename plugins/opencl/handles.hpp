#pragma once

// What the parts of the table share.

#include <ktune/plugin.h>

#include "plugins/opencl/module.hpp"

namespace ktune::plugin::opencl {

inline Context& object(ktune_context* handle) { return *reinterpret_cast<Context*>(handle); }
inline Module& object(ktune_module* handle) { return *reinterpret_cast<Module*>(handle); }
inline Function& object(ktune_function* handle) { return *reinterpret_cast<Function*>(handle); }
inline cl_mem buffer(ktune_memory memory) { return static_cast<cl_mem>(memory); }

/// Runs `body` on a handle's object, with the driver to itself if the driver needs that.
template <class Handle, class Body>
ktune_error* with(Handle* handle, const Body& body) {
  return guarded([&] {
    const auto lock = object(handle).device().serialize();
    body(object(handle));
  });
}

void add_properties(ktune_plugin& table);
void add_transfers(ktune_plugin& table);
void add_events(ktune_plugin& table);
void add_images(ktune_plugin& table);

}  // namespace ktune::plugin::opencl
