#include "tuner/workbench.hpp"

#include <fmt/core.h>

#include "core/base/access.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t guard_bytes = 4096;
constexpr char guard_pattern = '\xA5';
constexpr std::size_t most_modules = 64;

Device device_with(const Backend& backend, std::uint32_t index) {
  for (const Device& device : devices_of(backend)) {
    if (device.info().index == index) return device;
  }
  throw DeviceError(fmt::format("the worker does not see device {} of {}", index, backend.name()));
}

bool is_output(const BoundArgument& argument) {
  return argument.storage >= 0 && !argument.read_only;
}

bool all_zero(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

Workbench::Workbench(const Backend& backend, const OpenTrials& request)
    : device_(device_with(backend, request.device)) {
  for (const std::uint64_t size : request.sizes) {
    storages_.push_back({Memory(device_, size + guard_bytes)});
    storages_.back().first.reserve(size + guard_bytes);
  }
}

Done Workbench::serve(const Upload& request) {
  (request.expected ? references_[request.index] : storages_.at(request.index).first) +=
      request.bytes;
  return {};
}

void Workbench::restore(Storage& storage) const {
  storage.first.resize(storage.memory.size(), guard_pattern);
  storage.memory.write(std::as_bytes(std::span(storage.first)));
  storage.dirty = false;
}

Resources Workbench::serve(Stage request) {
  staged_ = std::move(request);
  const Digest digest = hash_bytes(staged_.code);
  if (modules_.size() >= most_modules && !modules_.contains(digest)) modules_.clear();
  const Module& module = modules_.try_emplace(digest, device_, staged_.code).first->second;
  function_ = module.function(staged_.symbol);
  if (staged_.restore) {
    for (const auto& [name, bytes] : staged_.variables)
      module.write_variable(name, std::as_bytes(std::span(bytes)));
    for (Storage& storage : storages_) {
      if (storage.dirty) restore(storage);
    }
  }
  return module.resources(function_);
}

double Workbench::serve(const TimeLaunch&) {
  const std::size_t count = staged_.arguments.size();
  std::vector<void*> handles(count);
  std::vector<void*> pointers(count);
  std::vector<std::size_t> sizes(count);
  for (const BoundArgument& argument : staged_.arguments) {
    if (is_output(argument) && argument.reset_each_launch && storages_[argument.storage].dirty) {
      restore(storages_[argument.storage]);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    BoundArgument& argument = staged_.arguments[i];
    if (argument.kind == Parameter::Kind::value) {
      pointers[i] = argument.value.data();
      sizes[i] = argument.value.size();
    } else if (argument.kind == Parameter::Kind::local) {
      sizes[i] = argument.bytes;
    } else {
      if (argument.storage >= 0) {
        handles[i] =
            static_cast<char*>(storages_[argument.storage].memory.native()) + argument.offset;
      }
      if (is_output(argument)) storages_[argument.storage].dirty = true;
      pointers[i] = &handles[i];
      sizes[i] = sizeof(void*);
    }
  }
  ktune_launch launch = to_launch(staged_.shape);
  launch.argument_count = static_cast<std::uint32_t>(count);
  launch.arguments = pointers.data();
  launch.argument_sizes = sizes.data();
  double milliseconds = 0;
  check(Access::state(device_)->plugin().time_launch(function_, &launch, &milliseconds));
  return milliseconds;
}

std::string_view Workbench::part(const BoundArgument& argument,
                                 std::string Storage::* contents) const {
  return std::string_view(storages_[argument.storage].*contents)
      .substr(argument.offset, argument.bytes);
}

std::string Workbench::overrun() const {
  std::map<std::int32_t, const BoundArgument*> last;
  for (const BoundArgument& argument : staged_.arguments) {
    if (!is_output(argument)) continue;
    const BoundArgument*& known = last[argument.storage];
    if (known == nullptr || argument.offset + argument.bytes > known->offset + known->bytes)
      known = &argument;
  }
  for (const auto& [index, argument] : last) {
    const std::size_t end = argument->offset + argument->bytes;
    const Storage& storage = storages_[index];
    if (storage.latest.compare(end, std::string::npos, storage.first, end) != 0) {
      return fmt::format("it wrote past the end of {}", argument->name);
    }
  }
  return {};
}

std::string Workbench::uselessness() const {
  bool changed = false;
  bool only_nan = true;
  bool only_zeros = true;
  const BoundArgument* zero_input = nullptr;
  for (const BoundArgument& argument : staged_.arguments) {
    if (argument.storage < 0 || argument.bytes == 0) continue;
    const std::string_view before = part(argument, &Storage::first);
    if (!is_output(argument) || before == part(argument, &Storage::latest)) {
      if (all_zero(before)) zero_input = &argument;
      continue;
    }
    changed = true;
    only_nan = only_nan &&
               changed_only_to_nan(argument.check.scalar, before, part(argument, &Storage::latest));
    only_zeros = only_zeros && all_zero(part(argument, &Storage::latest));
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

Verdict Workbench::serve(const Verify& request) {
  for (Storage& storage : storages_) {
    if (!storage.dirty) continue;
    storage.latest.resize(storage.memory.size());
    storage.memory.read(std::as_writable_bytes(std::span(storage.latest)));
  }
  Verdict verdict{overrun()};
  verdict.overran = !verdict.wrong.empty();
  if (verdict.overran) return verdict;
  if (request.as_reference) verdict.useless = uselessness();
  for (std::size_t i = 0; i < staged_.arguments.size(); ++i) {
    const BoundArgument& argument = staged_.arguments[i];
    if (!is_output(argument)) continue;
    const std::string_view results = part(argument, &Storage::latest);
    const std::string& reference = request.as_reference
                                       ? references_.try_emplace(i, results).first->second
                                       : references_.at(i);
    const std::string wrong = mismatch(argument.check, results, reference);
    if (verdict.wrong.empty() && !wrong.empty()) verdict.wrong = argument.name + ": " + wrong;
  }
  // A candidate that is wrong may have written where it should not.
  for (Storage& storage : storages_) storage.dirty = storage.dirty || !verdict.wrong.empty();
  return verdict;
}

}  // namespace ktune::detail
