#include "tuner/trial/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/access.hpp"
#include "base/log.hpp"
#include "core/runtime/device/identity.hpp"
#include "tuner/job/contents.hpp"

namespace ktune::detail {

TrialExecutor::TrialExecutor(const Backend& backend, const OpenTrials& request)
    : TrialExecutor(device_like(backend, request.device), request.sizes) {}

TrialExecutor::TrialExecutor(Device device, const std::vector<std::uint64_t>& sizes,
                             const std::vector<void*>& borrowed)
    : device_(std::move(device)), context_(*Access::state(device_)) {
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
  for (Links& links : request.links) {
    if (links.storage < 0) {
      variable_links_.push_back(std::move(links));
    } else {
      Storage& storage = storages_.at(links.storage);
      links.aim(storage.edit(0, storage.size()), storages_.at(links.target).handle(0));
    }
  }
  return {};
}

void TrialExecutor::set_windows(const ProbeSetting& setting) {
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

std::vector<Resources> TrialExecutor::serve(Stage request) {
  staged_ = std::move(request);
  for (const Links& links : variable_links_)
    links.aim(staged_.variables.at(links.variable), storages_.at(links.target).handle(0));
  std::vector<Resources> resources = launches_.load();
  if (staged_.probe) set_windows(*staged_.probe);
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

double TrialExecutor::serve(const TimeLaunch& request) {
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.is_output() && argument.reset_each_launch && !staged_.probe)
      storages_[argument.storage].restore();
  }
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.is_output()) storages_[argument.storage].mark_changed();
  }
  if (request.flush_l2) flush_l2();
  try {
    return launches_.run(request.repeats);
  } catch (const InputError& error) {
    throw PluginFailure(KTUNE_ERROR_LAUNCH, error.what());  // The device cannot make a descriptor.
  }
}

std::string TrialExecutor::serve(const Fetch& request) {
  return std::string(storages_.at(request.storage).read(request.offset, request.bytes));
}

CheckOutcome TrialExecutor::serve(const Verify& request) {
  const auto [first, now] = launches_.written_variables();
  return checker_.verify(request, first, now);
}

}  // namespace ktune::detail
