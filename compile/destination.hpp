#pragma once

// Where a kernel is to run, and whether it can.

#include <optional>

#include "core/runtime/device/context.hpp"
#include "core/runtime/workers/ranks.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {

/// Where a kernel is to run: a device, or only a target.
struct Destination {
  std::vector<std::string> targets;  ///< Best first.
  std::optional<DeviceInfo> device;
  /// If not empty, it only stands in for a device that lacks these.
  std::vector<Precision> only;
  /// Where `device` is, and then the devices that share its trials. Empty if it is simply here.
  std::vector<RankDevice> rank_devices;

  explicit Destination(const DeviceInfo& info) : targets(info.targets), device(info) {}
  explicit Destination(std::string target) : targets{std::move(target)} {}

  Limits limits() const { return device ? device->limits : Limits(); }
};

/// Why the back end is not even asked to take the kernel, or empty.
std::string reason_to_skip(const Definition& definition, const Backend& backend);
/// The same, also for the target and for what the device lacks.
std::string reason_to_skip(const Definition& definition, const Backend& backend,
                           const Destination& destination);
/// Whether the kernel's `backends`, if it has any, name that back end or a target that runs there.
bool is_among_backends(const Definition& definition, const Backend& backend,
                       const Destination& destination);
/// Whether the destination is there for other precisions than the kernel's.
bool is_for_others(const Definition& definition, const Destination& destination);
/// Whether that is its precision. A source that has none may need double if it names that type.
bool may_need(const Definition& definition, Precision precision);
/// Whether a source failed because the device lacks double precision.
bool failed_for_double(const CompileError& error, const Destination& destination);
/// Advice to append where a kernel was skipped: the other back ends that would take it, if any.
std::string where_else(const Definition& definition, const Backend* tried = nullptr);

}  // namespace ktune::detail
