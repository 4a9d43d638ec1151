#include "tuner/trial/workbench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/access.hpp"
#include "core/base/log.hpp"
#include "core/device/identity.hpp"
#include "core/translate/local_arrays.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_modules = 64;

bool is_output(const BoundArgument& argument) {
  return argument.storage >= 0 && !argument.read_only;
}

bool all_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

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

Workbench::Workbench(const Backend& backend, const OpenTrials& request)
    : Workbench(device_like(backend, request.device), request.sizes) {}

Workbench::Workbench(Device device, const std::vector<std::uint64_t>& sizes,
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
Workbench::~Workbench() {
  try {
    for (Storage& storage : storages_) {
      if (storage.is_borrowed()) storage.restore();
    }
  } catch (const Error& error) {
    log(Level::error, fmt::format("the buffers that were tuned in place could not be restored: {}",
                                  error.what()));
  }
}

Done Workbench::serve(const Upload& request) {
  if (request.expected) {
    references_[request.index].bytes += request.bytes;
  } else {
    storages_.at(request.index).append(request.bytes);
  }
  return {};
}

Done Workbench::serve(const UseComparator& request) {
  comparator_.emplace(device_, request.comparator);
  try {
    move_checks_to_device();
  } catch (const DeviceError& error) {
    log(Level::debug, fmt::format("some results are compared on the host: {}", error.what()));
  }
  return {};
}

void Workbench::move_checks_to_device() {
  for (const BoundArgument& argument : staged_.arguments) {
    if (is_output(argument)) storages_[argument.storage].keep_copy_on_device();
  }
  for (auto& [argument, reference] : references_) {
    if (staged_.arguments[argument].check.compare == Compare::none) continue;
    Memory copy(device_, reference.bytes.size());
    copy.write(std::as_bytes(std::span(reference.bytes)));
    reference.on_device = std::move(copy);
  }
}

Resources Workbench::serve(Stage request) {
  staged_ = std::move(request);
  const Digest digest = hash_bytes(staged_.code);
  if (modules_.size() >= most_modules && !modules_.contains(digest)) modules_.clear();
  const auto [entry, is_new] = modules_.try_emplace(digest, device_, staged_.code);
  const Module& module = entry->second;
  function_ = module.function(staged_.symbol);
  if (is_new || staged_.restore) write_variables(module, staged_.variables);
  if (staged_.restore) {
    for (Storage& storage : storages_) storage.restore();
  }
  return module.resources(function_);
}

void Workbench::flush_l2() {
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

double Workbench::serve(const TimeLaunch& request) {
  const std::size_t count = staged_.arguments.size();
  std::vector<void*> handles(count);
  std::vector<void*> pointers(count);
  std::vector<std::size_t> sizes(count);
  for (const BoundArgument& argument : staged_.arguments) {
    if (is_output(argument) && argument.reset_each_launch) storages_[argument.storage].restore();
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
      if (is_output(argument)) storages_[argument.storage].mark_changed();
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

std::string Workbench::serve(const Fetch& request) {
  return std::string(storages_.at(request.storage).read(request.offset, request.bytes));
}

std::string Workbench::stray_write() {
  for (std::size_t index = 0; index < storages_.size(); ++index) {
    std::vector<const BoundArgument*> users;
    for (const BoundArgument& argument : staged_.arguments) {
      if (std::cmp_equal(argument.storage, index)) users.push_back(&argument);
    }
    if (users.empty()) continue;
    if (std::ranges::any_of(users, [](const BoundArgument* user) { return is_output(*user); }))
      std::erase_if(users, [](const BoundArgument* user) { return !is_output(*user); });
    const BoundArgument& first = *std::ranges::min(users, {}, &BoundArgument::offset);
    const BoundArgument& last = *std::ranges::max(
        users, {}, [](const BoundArgument* user) { return user->offset + user->bytes; });
    if (!storages_[index].intact_from(last.offset + last.bytes))
      return fmt::format("it wrote past the end of {}", last.name);
    if (!storages_[index].intact_before(first.offset))
      return fmt::format("it wrote before the start of {}", first.name);
  }
  return {};
}

std::string Workbench::adopt_results() {
  bool changed = false;
  bool only_nan = true;
  bool only_zeros = true;
  const BoundArgument* zero_input = nullptr;
  for (std::size_t i = 0; i < staged_.arguments.size(); ++i) {
    const BoundArgument& argument = staged_.arguments[i];
    if (argument.storage < 0 || argument.bytes == 0) continue;
    Storage& storage = storages_[argument.storage];
    const std::string_view before = storage.first(argument.offset, argument.bytes);
    const std::string_view after =
        is_output(argument) ? storage.read(argument.offset, argument.bytes) : before;
    if (is_output(argument) && !references_.contains(i)) references_[i].bytes = after;
    if (before == after) {
      if (all_zero(before)) zero_input = &argument;
      continue;
    }
    changed = true;
    only_nan = only_nan && changed_only_to_nan(argument.check.scalar, before, after);
    only_zeros = only_zeros && all_zero(after);
  }
  if (!changed) {
    return "it changed no buffer. Give the inputs values that produce a result (integers are zeros "
           "unless `fill` says otherwise), and do not start the outputs at that result";
  }
  if (only_nan)
    return "it wrote only NaN. Give the inputs values that the kernel is meant for, with `fill`";
  if (only_zeros && zero_input != nullptr) {
    return fmt::format(
        "it wrote only zeros, and {} is all zeros. Give that other values, with `fill`",
        zero_input->name);
  }
  return {};
}

std::string Workbench::difference(const BoundArgument& argument, const Reference& reference) {
  if (argument.check.compare == Compare::none) return {};
  Storage& storage = storages_[argument.storage];
  if (comparator_ && reference.on_device && reference.bytes.size() == argument.bytes) {
    // In the other modes, errors in the elements may add up, so only equal bits are sure.
    const bool each = argument.check.compare == Compare::each;
    const auto [memory, offset] = storage.locate(argument.offset);
    if (comparator_->surely_agree(memory, offset, *reference.on_device,
                                  each ? argument.check.scalar : Scalar::other,
                                  {argument.check, reference.bytes}))
      return {};
  }
  return mismatch(argument.check, storage.read(argument.offset, argument.bytes), reference.bytes);
}

Verdict Workbench::serve(const Verify& request) {
  Verdict verdict{stray_write()};
  verdict.overran = !verdict.wrong.empty();
  if (request.as_reference && !verdict.overran) return {.useless = adopt_results()};
  for (const auto& [index, reference] : references_) {
    const BoundArgument& argument = staged_.arguments[index];
    if (!verdict.wrong.empty() || !is_output(argument)) continue;
    const std::string wrong = difference(argument, reference);
    if (!wrong.empty()) verdict.wrong = argument.name + ": " + wrong;
  }
  // A candidate that is wrong may have written where it should not.
  if (!verdict.wrong.empty()) {
    for (Storage& storage : storages_) storage.mark_changed();
  }
  return verdict;
}

}  // namespace ktune::detail
