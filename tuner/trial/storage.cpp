#include "tuner/trial/storage.hpp"

#include "core/base/access.hpp"
#include "core/device/context.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t guard_bytes = 16384;
constexpr char guard_pattern = '\xA5';

}  // namespace

Storage::Storage(const Device& device, std::uint64_t size)
    : device_(device), size_(size), changed_(true) {
  DeviceState& state = *Access::state(device_);
  const bool opaque = state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  front_ = opaque && state.plugin().create_view == nullptr ? 0 : guard_bytes;
  whole_ = own_.emplace(device, front_ + size + guard_bytes).native();
  first_.assign(front_ + size + guard_bytes, guard_pattern);
  if (!opaque || front_ == 0) return;
  ktune_memory view = nullptr;
  check(state.plugin().create_view(state.context(), whole_, front_, size + guard_bytes, &view));
  view_ = own_handle(device, view, state.plugin().release_memory);
}

Storage::Storage(Device device, std::uint64_t size, void* borrowed)
    : device_(std::move(device)), size_(size), whole_(borrowed), first_(size, '\0') {}

void Storage::append(std::string_view bytes) {
  first_.replace(front_ + filled_, bytes.size(), bytes);
  filled_ += bytes.size();
}

void Storage::keep_copy_on_device() {
  if (copy_) return;
  Memory copy(device_, first_.size());
  copy.write(std::as_bytes(std::span(first_)));
  copy_ = std::move(copy);
}

void Storage::restore() {
  if (!changed_ || first_.empty()) return;
  DeviceState& state = *Access::state(device_);
  check(copy_ ? state.plugin().copy(state.context(), whole_, copy_->native(), first_.size())
              : state.plugin().write(state.context(), whole_, 0, first_.data(), first_.size()));
  changed_ = false;
}

void* Storage::handle(std::uint64_t offset) const {
  return view_ ? view_.get() : static_cast<char*>(whole_) + front_ + offset;
}

std::string_view Storage::first(std::uint64_t offset, std::uint64_t bytes) const {
  return std::string_view(first_).substr(front_ + offset, bytes);
}

std::string_view Storage::read(std::uint64_t offset, std::uint64_t bytes) {
  return fetch(front_ + offset, front_ + offset + bytes);
}

std::string_view Storage::fetch(std::uint64_t begin, std::uint64_t end) {
  if (begin == end) return {};
  if (fetched_.size() < end - begin) fetched_.resize(end - begin);
  DeviceState& state = *Access::state(device_);
  check(state.plugin().read(state.context(), fetched_.data(), whole_, begin, end - begin));
  return std::string_view(fetched_).substr(0, end - begin);
}

bool Storage::intact(std::uint64_t begin, std::uint64_t end) {
  return fetch(begin, end) == std::string_view(first_).substr(begin, end - begin);
}

}  // namespace ktune::detail
