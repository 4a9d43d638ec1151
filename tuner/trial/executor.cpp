#include "tuner/trial/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/access.hpp"
#include "base/log.hpp"
#include "core/runtime/device/identity.hpp"
#include "tuner/job/contents.hpp"

namespace ktune::detail {
namespace {

std::string bytes_of_pointer(const void* address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

}  // namespace

TrialExecutor::TrialExecutor(const Backend& backend, const OpenTrials& request,
                             std::unique_ptr<DeviceMonitor> monitor)
    : TrialExecutor(device_like(backend, request.device), request.sizes, {}, std::move(monitor)) {}

TrialExecutor::TrialExecutor(Device device, const std::vector<std::uint64_t>& sizes,
                             const std::vector<void*>& borrowed,
                             std::unique_ptr<DeviceMonitor> monitor)
    : device_(std::move(device)), context_(*Access::state(device_)), monitor_(std::move(monitor)) {
  if (!monitor_ || monitor_->device() != device_)
    monitor_ = std::make_unique<DeviceMonitor>(device_);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (borrowed.empty() || borrowed[i] == nullptr) {
      storages_.emplace_back(device_, sizes[i]);
    } else {
      storages_.emplace_back(device_, sizes[i], borrowed[i]);
    }
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory could throw.
TrialExecutor::~TrialExecutor() {
  try {
    for (Storage& storage : storages_) storage.give_back();
  } catch (const Error& error) {
    log(Level::error, fmt::format("the buffers that were tuned in place could not be restored: {}",
                                  error.what()));
  }
}

Done TrialExecutor::serve(const Upload& request) {
  if (request.expected) {
    checker_.expect(request.index, request.bytes);
  } else {
    storages_.at(request.index).append(request.bytes);
  }
  return {};
}

Done TrialExecutor::serve(const UseComparator& request) {
  checker_.use_device(device_, request.comparator);
  return {};
}

Done TrialExecutor::serve(Link request) {
  links_ = std::move(request.links);
  for (const Links& links : links_) {
    if (links.storage < 0) continue;
    Storage& storage = storages_.at(links.storage);
    links.aim(storage.edit(0, storage.size()), storages_.at(links.target).handle(0));
  }
  return {};
}

void TrialExecutor::set_windows(ProbeSetting setting) {
  setting.redirection.reset();
  if (std::exchange(windows_, setting) == setting) return;
  for (std::size_t index = 0; index < storages_.size(); ++index) {
    Storage& storage = storages_[index];
    std::optional<Check> check;
    std::uint16_t uses = 0;
    std::uint64_t last_offset = 0;
    for (const BoundArgument& argument : staged_.arguments) {
      if (!std::cmp_equal(argument.storage, index)) continue;
      if (!check) check = argument.check;
      if (check->scalar != argument.check.scalar) check->scalar = Scalar::other;
      if (argument.check.compare != Compare::each) check->compare = argument.check.compare;
      uses |= argument.read_only ? (argument.uses | Parameter::reads) & ~Parameter::writes
                                 : argument.uses;
      last_offset = std::max(last_offset, argument.offset + argument.lead);
    }
    const std::uint64_t varied = std::min(storage.room(), last_offset + Storage::window_bytes);
    const bool whole = setting.whole && (uses & Parameter::writes) != 0;
    std::string contents(
        storage.first(0, std::min(storage.size(), whole ? storage.room() : varied)));
    // A small buffer is repeated to fill its room.
    while (!contents.empty() && contents.size() < varied)
      contents.append(contents, 0, varied - contents.size());
    contents.resize(std::max<std::uint64_t>(contents.size(), varied));
    if (check)
      vary_for_probe(std::span(contents).first(varied), storage.size(), *check, uses, setting.data,
                     index);
    for (const BoundArgument& argument : staged_.arguments) {
      if (setting.data == ProbeData::smaller_variables && std::cmp_equal(argument.storage, index)) {
        const std::uint64_t start = argument.offset + argument.lead;
        lower_sizes(std::span(contents).subspan(
                        start, std::min(varied, argument.offset + argument.bytes) - start),
                    argument.inner_sizes);
      }
    }
    storage.set_window(std::move(contents));
  }
}

void TrialExecutor::redirect(const Redirection& redirection) {
  const JobAddress from = redirection.from;
  JobAddress to = redirection.to;
  if (redirection.to_copy) {
    const Storage& original = storages_.at(to.storage);
    const std::string_view window = original.window();
    Storage& copy = storages_.emplace_back(device_, original.room());
    has_copy_ = true;
    copy.append(window);
    if (window.size() < original.size())
      copy.append(original.first(window.size(), original.size() - window.size()));
    to.storage = static_cast<std::int32_t>(storages_.size() - 1);
  }
  old_address_ = storages_.at(from.storage).handle(from.offset);
  new_address_ = storages_.at(to.storage).handle(to.offset);
  for (StagedLaunch& launch : staged_.launches) {
    for (BoundArgument& argument : launch.arguments) {
      if (from == JobAddress{argument.storage, argument.offset + argument.lead})
        std::tie(argument.storage, argument.offset, argument.lead) =
            std::tuple(to.storage, to.offset, 0);
    }
  }
  for (const Links& links : links_) {
    if (links.target != from.storage) continue;
    for (const std::uint64_t place : links.places) {
      if (links.storage >= 0) {
        if (storages_[links.storage].first(place, sizeof(void*)) == bytes_of_pointer(old_address_))
          redirected_.push_back({links.storage, place});
      } else if (std::string& bytes = staged_.variables.at(links.variable);
                 bytes.substr(place, sizeof(void*)) == bytes_of_pointer(old_address_)) {
        bytes.replace(place, sizeof(void*), bytes_of_pointer(new_address_));
      }
    }
  }
}

void TrialExecutor::aim_redirected(const void* address) {
  for (const JobAddress& place : redirected_)
    storages_[place.storage].overwrite(place.offset, bytes_of_pointer(address));
}

std::vector<Resources> TrialExecutor::serve(Stage request) {
  staged_ = std::move(request);
  redirected_.clear();
  if (std::exchange(has_copy_, false)) storages_.pop_back();
  for (const Links& links : links_) {
    if (links.storage < 0)
      links.aim(staged_.variables.at(links.variable), storages_.at(links.target).handle(0));
  }
  if (staged_.probe) set_windows(*staged_.probe);
  if (staged_.probe && staged_.probe->redirection) redirect(*staged_.probe->redirection);
  std::vector<Resources> resources = launches_.load();
  for (Storage& storage : storages_) {
    if (staged_.probe) {
      storage.restore_window();
    } else if (staged_.restore) {
      storage.restore();
    }
  }
  return resources;
}

std::uint64_t TrialExecutor::serve(const CountResident& request) {
  return launches_.count_resident(request);
}

void TrialExecutor::flush_l2() {
  constexpr std::uint64_t least = std::uint64_t{16} << 20;
  constexpr std::uint64_t most = std::uint64_t{256} << 20;
  const std::uint64_t known = device_.info().l2_bytes;
  const std::uint64_t bytes = std::min(known == 0 ? most / 2 : std::clamp(2 * known, least, most),
                                       device_.info().memory_bytes / 16);
  while (flushers_.size() < 2) {
    // Pages that were never written may all be one page.
    flushers_.emplace_back(device_, bytes).write(std::vector<std::byte>(bytes, std::byte{1}));
  }
  check(Access::state(device_)->plugin().copy(context_.get(), flushers_[0].native(),
                                              flushers_[1].native(), bytes));
}

Timing TrialExecutor::serve(const TimeLaunch& request) {
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.is_output() && argument.reset_each_launch && !staged_.probe)
      storages_[argument.storage].restore();
  }
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.is_output()) storages_[argument.storage].mark_changed();
  }
  if (request.flush_l2) flush_l2();
  aim_redirected(new_address_);
  try {
    std::optional<DeviceMonitor::Watch> watch;
    if (!staged_.probe) watch.emplace(*monitor_);
    Timing timing{launches_.run(request.repeats)};
    aim_redirected(old_address_);
    if (!watch) return timing;
    if (request.repeats == 0) timing.metrics = launches_.metrics();
    timing.metrics.throttled = watch->has_throttled();
    timing.peak_gbps = monitor_->peak_gbps();
    return timing;
  } catch (const InputError& error) {
    aim_redirected(old_address_);
    throw PluginFailure(KTUNE_ERROR_LAUNCH, error.what());  // The device cannot make a descriptor.
  } catch (const PluginFailure& failure) {
    if (failure.code() != KTUNE_ERROR_FAULT) aim_redirected(old_address_);
    throw;
  }
}

std::string TrialExecutor::serve(const Fetch& request) {
  return std::string(storages_.at(request.storage).read(request.offset, request.bytes));
}

CheckOutcome TrialExecutor::serve(const Verify& request) {
  const auto [first, now] = launches_.written_variables();
  for (const Links& links : links_) {
    if (request.as_reference && !staged_.probe && links.storage >= 0) checker_.keep_pointers(links);
  }
  return checker_.verify(request, first, now);
}

}  // namespace ktune::detail
