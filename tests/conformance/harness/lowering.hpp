#pragma once

#include "core/work/source/lowering.hpp"
#include "tests/conformance/harness/plugin.hpp"

namespace ktune::harness {

/// Has the front end that is installed with the plugin lower a request, as a worker does.
detail::Lowering lower(const ktune_plugin& plugin, const std::string& plugin_path,
                       const ktune_compile_request& request);

}  // namespace ktune::harness
