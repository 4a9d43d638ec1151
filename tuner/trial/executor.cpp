#include "tuner/trial/executor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/access.hpp"
#include "base/log.hpp"
#include "core/runtime/device/identity.hpp"
#include "core/runtime/device/local_arrays.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_modules = 64;

void write_variables(const Module& module, const std::map<std::string, std::string>& variables) {
  for (const auto& [name, bytes] : variables) {
    try {
      module.write_variable(name, std::as_bytes(std::span(bytes)));
    } catch (const PluginFailure& failure) {
      // A configuration may do without a variable.
      if (failure.code() != KTUNE_ERROR_INVALID) throw;
    }
  }
}

}  // namespace

TrialExecutor::TrialExecutor(const Backend& backend, const OpenTrials& request)
    : TrialExecutor(device_like(backend, request.device), request.sizes) {}

TrialExecutor::TrialExecutor(Device device, const std::vector<std::uint64_t>& sizes,
                             const std::vector<void*>& borrowed)
    : device_(std::move(device)), context_(*Access::state(device_)) {
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (borrowed.empty()) {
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

void TrialExecutor::restore_variables() {
  const Module& module = module_->module;
  write_variables(module, module_->first_variables);
  write_variables(module, staged_.variables);
  for (const auto& [name, check] : staged_.written_variables) {
    const std::optional<std::size_t> size = module.size_of_variable(name);
    if (!size || module_->first_variables.contains(name)) continue;
    std::string& bytes = module_->first_variables[name] = std::string(*size, '\0');
    module.read_variable(name, std::as_writable_bytes(std::span(bytes)));
  }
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
      last_offset = std::max(last_offset, argument.offset);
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
    storage.set_window(std::move(contents));
  }
}

Resources TrialExecutor::serve(Stage request) {
  staged_ = std::move(request);
  const Digest digest = hash_bytes(staged_.code);
  if (modules_.size() >= most_modules && !modules_.contains(digest)) modules_.clear();
  const auto [entry, is_new] = modules_.try_emplace(digest, device_, staged_.code);
  module_ = &entry->second;
  function_ = module_->module.function(staged_.symbol);
  if (is_new || staged_.restore) restore_variables();
  if (staged_.probe) set_windows(*staged_.probe);
  for (Storage& storage : storages_) {
    if (staged_.probe) {
      storage.restore_window();
    } else if (staged_.restore) {
      storage.restore();
    }
  }
  return module_->module.resources(function_);
}

std::uint64_t TrialExecutor::serve(const CountResident& request) {
  std::optional<Module> own;
  const auto known = modules_.find(hash_bytes(request.code));
  const Module& module =
      known != modules_.end() ? known->second.module : own.emplace(device_, request.code);
  return module.count_resident(module.function(request.symbol), request.shape);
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
  const std::size_t count = staged_.arguments.size();
  std::vector<void*> handles(count);
  std::vector<void*> pointers(count);
  std::vector<std::size_t> sizes(count);
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.is_output() && argument.reset_each_launch && !staged_.probe)
      storages_[argument.storage].restore();
  }
  for (std::size_t i = 0; i < count; ++i) {
    BoundArgument& argument = staged_.arguments[i];
    if (argument.kind == Parameter::Kind::value) {
      pointers[i] = argument.value.data();
      sizes[i] = argument.value.size();
    } else if (argument.kind == Parameter::Kind::local) {
      sizes[i] = argument.bytes;
    } else {
      if (argument.storage >= 0) handles[i] = storages_[argument.storage].handle(argument.offset);
      if (argument.is_output()) storages_[argument.storage].mark_changed();
      pointers[i] = &handles[i];
      sizes[i] = sizeof(void*);
    }
  }
  const ktune_plugin& plugin = Access::state(device_)->plugin();
  ktune_launch launch = to_launch(staged_.shape);
  launch.argument_count = static_cast<std::uint32_t>(count);
  launch.arguments = pointers.data();
  launch.argument_sizes = sizes.data();
  std::vector<std::uint64_t> offsets(count);
  place_local_arrays(plugin, launch, offsets.data());

  if (request.flush_l2) flush_l2();
  double milliseconds = 0;
  check(request.repeats == 0 || plugin.time_launches == nullptr
            ? plugin.time_launch(function_, &launch, &milliseconds)
            : plugin.time_launches(function_, &launch, request.repeats, &milliseconds));
  return milliseconds;
}

std::string TrialExecutor::serve(const Fetch& request) {
  return std::string(storages_.at(request.storage).read(request.offset, request.bytes));
}

CheckOutcome TrialExecutor::serve(const Verify& request) {
  return checker_.verify(request, module_->module, module_->first_variables);
}

}  // namespace ktune::detail
