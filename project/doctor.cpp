#include <fmt/core.h>

#include <ktune/doctor.hpp>
#include <numeric>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/kernel_builds.hpp"
#include "core/runtime/workers/probe.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"

namespace ktune {

using namespace detail;

namespace {

using Health = Finding::Status;

/// A small kernel takes a few seconds at most.
constexpr Seconds doctor_time_limit{60};

/// Each value becomes three times itself plus its index.
Kernel doctor_kernel(const Backend& backend, std::size_t count) {
  const ktune_plugin& table = backend.table();
  KernelOptions options;
  if ((table.native_languages & KTUNE_LANGUAGE_OPENCL) != 0) {
    options.language = Language::opencl;
    return Kernel::from_source(
        "__kernel void probe(__global int* x) { int i = get_global_id(0); x[i] = 3 * x[i] + i; }",
        "probe", options);
  }
  if ((table.languages & (KTUNE_LANGUAGE_CUDA | KTUNE_LANGUAGE_HIP)) == 0) {
    options.language = (table.languages & KTUNE_LANGUAGE_C) != 0 ? Language::c : Language::cxx;
    return Kernel::from_source(
        fmt::format("void probe(int* x) {{ for (int i = 0; i < {}; ++i) x[i] = 3 * x[i] + i; }}",
                    count),
        "probe", options);
  }
  options.language = (table.languages & KTUNE_LANGUAGE_CUDA) != 0 ? Language::cuda : Language::hip;
  return Kernel::from_source(
      "__global__ void probe(int* x) {\n"
      "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
      "  x[i] = 3 * x[i] + i;\n"
      "}",
      "probe", options);
}

std::string or_leave_out(const std::string& backend) {
  return fmt::format("To go without the back end, set KTUNE_DISABLE={}.", backend);
}

Finding examine_device(Resolver& resolver, Toolchain& toolchain, const DeviceInfo& device) {
  const Backend& backend = backend_named(device.backend);
  const auto failed = [&](std::string detail, std::string_view remedy) {
    return Finding{device.id, Health::failed, std::move(detail),
                   fmt::format("{} {}", remedy, or_leave_out(device.backend))};
  };
  DeviceInfo opened = device;
  probe_in_worker(toolchain, opened);
  if (!opened.failure.empty()) {
    return failed(opened.failure,
                  "See whether another process has the device in exclusive mode or has filled its "
                  "memory, and whether this user may open its files in /dev.");
  }

  ProbeDevice request{device.index};
  request.block = std::min(32U, device.limits.max_block[0]);
  request.input.resize(std::size_t{4} * request.block);
  std::iota(request.input.begin(), request.input.end(), 1);
  try {
    const Kernel kernel = doctor_kernel(backend, request.input.size());
    if (const Target& target = toolchain.target(device.targets.front()); target.compiler.empty())
      throw Error(toolchain.why_no_compiler(target));
    const KernelBuilds builds(resolver, toolchain, Access::state(kernel), Destination(device),
                              Purpose::build);
    request.code = builds.first().obtained.binary->code;
    request.symbol = builds.first().kernel->symbol;
  } catch (const Error& error) {
    return failed(fmt::format("cannot compile a small kernel: {}", error.what()),
                  "Install or repair what is named there. A machine with no compiler can still run "
                  "bundles that were built elsewhere.");
  }

  constexpr std::string_view mend_driver =
      "Update or reinstall the driver, which must be no older than the compiler.";
  std::vector<std::int32_t> expected = request.input;
  for (std::int32_t& value : expected) value = 3 * value + (value - 1);
  try {
    if (toolchain.call(&backend, request).output != expected)
      return failed("a small kernel gave a wrong result", mend_driver);
  } catch (const Error& error) {
    return failed(fmt::format("cannot run a small kernel: {}", error.what()), mend_driver);
  }
  return {device.id, Health::ok,
          fmt::format("{} compiled and ran a kernel, with {}", device.name, device.driver)};
}

/// A machine with no device may still build, so a compiler that a variable names must work.
void examine_chosen_compiler(Toolchain& toolchain, const Backend& backend,
                             std::vector<Finding>& findings) {
  try {
    const char* usual = backend.table().usual_target;
    if (usual == nullptr) return;
    const Target& target = toolchain.target(fmt::format("{}:{}", backend.name(), usual));
    const std::string reason = target.compiler.empty() ? toolchain.why_no_compiler(target) : "";
    const std::size_t at = reason.find("KTUNE_");
    if (at == std::string::npos) return;
    const std::string variable(reason.begin() + static_cast<std::ptrdiff_t>(at),
                               std::find_if_not(reason.begin() + static_cast<std::ptrdiff_t>(at),
                                                reason.end(), is_word_character));
    if (!environment(variable.c_str()).empty())
      findings.push_back(
          {backend.name(), Health::failed, reason, "Mend or unset " + variable + "."});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the back end's own finding says why.
  }
}

/// Its devices, or else a finding that says why it has none.
std::vector<DeviceInfo> examine_backend(Toolchain& toolchain, const Backend& backend,
                                        Finding& finding) {
  const std::string& name = backend.name();
  const std::string mend_driver = "Reinstall its driver. " + or_leave_out(name);
  try {
    return toolchain.call(&backend, ListDevices{});
  } catch (const WorkerLost& error) {
    finding = {name, Health::failed, fmt::format("cannot list its devices: {}", error.what()),
               mend_driver};
  } catch (const PluginFailure& error) {
    const std::string reason = error.what();
    if (reason.starts_with("cannot use the plugin")) {
      finding = {name, Health::failed, reason,
                 "Rebuild or remove that file. " + or_leave_out(name)};
    } else if (error.code() != KTUNE_ERROR_UNAVAILABLE ||
               reason.find("does not start") != std::string::npos) {
      finding = {name, Health::failed, reason, mend_driver};
    } else {
      finding = {
          name, Health::skipped, reason,
          "If this machine has such a device, install its driver and make the device visible "
          "to this process or container."};
    }
  } catch (const Error& error) {
    finding = {name, Health::failed, error.what(),
               "Reinstall ktune, and see that TMPDIR names a folder that can be written."};
  }
  return {};
}

/// Adds a finding for each of the back end's drivers that does not load.
void examine_drivers(Toolchain& toolchain, const Backend& backend, std::vector<Finding>& findings) {
  std::vector<std::string> names;
  try {
    const ktune_plugin& table = backend.table();
    if (table.list_drivers == nullptr || table.check_driver == nullptr) return;
    check(table.list_drivers(&names, [](void* user, const char* name) {
      static_cast<std::vector<std::string>*>(user)->emplace_back(name);
    }));
  } catch (const PluginFailure&) {
    return;  // A plugin that cannot be used has its own finding.
  }
  for (const std::string& name : names) {
    try {
      toolchain.call(&backend, CheckDriver{name});
    } catch (const Error& error) {
      findings.push_back({backend.name(), Health::failed,
                          fmt::format("the driver {} does not load: {}", name, error.what()),
                          "Reinstall or remove that driver. " + or_leave_out(backend.name())});
    }
  }
}

void examine_store(Store& store, const StoreSettings& settings, std::vector<Finding>& findings) {
  if (settings.cache_is_off) {
    findings.push_back({"cache", Health::skipped, "it is off, so every process compiles again",
                        "Unset KTUNE_CACHE."});
  } else {
    const std::size_t before = store.failures().first;
    store.write([](Contents&) {});
    const auto [after, reason] = store.failures();
    findings.push_back(
        after == before
            ? Finding{"cache", Health::ok, settings.cache.string() + " can be written"}
            : Finding{"cache", Health::failed, reason,
                      "Set KTUNE_CACHE to a file in a folder that only you can write."});
  }
  std::vector<fs::path> readable;
  store.read_each(
      [&](const Contents&, const LayerInfo& layer) { readable.push_back(layer.path()); });
  for (const fs::path& bundle : settings.bundles) {
    findings.push_back(contains(readable, bundle)
                           ? Finding{"cache", Health::ok, bundle.string() + " can be read"}
                           : Finding{"cache", Health::failed,
                                     fmt::format("cannot read the bundle {}", bundle.string()),
                                     "Export it again, or take it out of KTUNE_BUNDLES."});
  }
}

}  // namespace

std::string_view to_string(Finding::Status status) {
  return status == Health::ok ? "ok" : status == Health::skipped ? "skipped" : "failed";
}

std::vector<Finding> doctor(const Session& session) {
  // A stored binary would say nothing of the compiler.
  SessionOptions options;
  options.cache = "off";
  options.bundles.emplace();
  options.compile = true;
  options.compile_timeout =
      std::min(services_of(session).settings.compile_timeout, doctor_time_limit);
  const Session fresh(options);
  Services& services = services_of(fresh);

  const std::vector<const Backend*>& all = backends();
  std::vector<Finding> absent(all.size());
  std::vector<std::vector<DeviceInfo>> listed(all.size());
  parallel_for(all.size(), all.size(), [&](std::size_t i) {
    listed[i] = examine_backend(services.toolchain, *all[i], absent[i]);
  });
  std::vector<DeviceInfo> devices;
  for (const std::vector<DeviceInfo>& some : listed)
    devices.insert(devices.end(), some.begin(), some.end());

  std::vector<Finding> findings(devices.size());
  for_each_device(devices, [&](std::size_t i) {
    findings[i] = examine_device(services.resolver, services.toolchain, devices[i]);
  });
  std::ranges::copy_if(absent, std::back_inserter(findings),
                       [](const Finding& finding) { return !finding.subject.empty(); });
  for (std::size_t i = 0; i < all.size(); ++i) {
    examine_drivers(services.toolchain, *all[i], findings);
    if (listed[i].empty()) examine_chosen_compiler(services.toolchain, *all[i], findings);
  }
  for (const std::string& name : disabled_backends())
    findings.push_back(
        {name, Health::skipped, "left out by KTUNE_DISABLE", "Unset that variable."});
  if (devices.empty()) {
    findings.push_back({"devices", Health::failed, "there is no device",
                        "Mend a back end above. The host's needs no hardware."});
  }
  try {
    if (!environment("KTUNE_DEVICE").empty()) select_in_worker(services.toolchain, {});
  } catch (const InputError& error) {
    const std::string_view cause = error.what();
    findings.push_back({"devices", Health::failed, std::string(cause.substr(0, cause.find('\n'))),
                        "Mend or unset KTUNE_DEVICE."});
  }
  examine_store(services_of(session).store, services_of(session).settings.store, findings);
  return findings;
}

}  // namespace ktune
