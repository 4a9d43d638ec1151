#include "frontend/module.hpp"

#include "core/runtime/device/backend.hpp"
#include "frontend/host/lowering.hpp"
#include "frontend/inspector.hpp"

using namespace ktune::detail;

extern "C" __attribute__((visibility("default"))) FrontendFunction ktune_frontend;

int ktune_frontend(FrontendTask task, std::string_view request, const char* scratch,
                   std::string& reply) {
  try {
    static auto& inspector = *new frontend::Inspector(scratch);
    reply = task == FrontendTask::lower
                ? encode(frontend::host::lower(decode<LowerRequest>(request)))
                : encode(inspector.inspect(decode<InspectRequest>(request)));
    return 0;
  } catch (const PluginFailure& failure) {
    reply = failure.what();
    return failure.code();
  } catch (const ktune::Error& error) {
    reply = error.what();
    return KTUNE_ERROR_INTERNAL;
  }
}
