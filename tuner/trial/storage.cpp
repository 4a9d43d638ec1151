#include "tuner/trial/storage.hpp"

#include "base/access.hpp"
#include "core/runtime/device/allocations.hpp"
#include "core/runtime/device/context.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t guard_bytes = 16384;
/// It is far from zero in every type, so that reading it does not pass for zero padding.
constexpr char guard_pattern = '\x45';

}  // namespace

Storage::Storage(const Device& device, std::uint64_t size) : device_(device), size_(size) {
  DeviceState& state = *Access::state(device_);
  const bool opaque = state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY);
  front_ = opaque && state.plugin().create_view == nullptr ? 0 : guard_bytes;
  whole_ = own_.emplace(device, front_ + std::max(size, window_bytes) + guard_bytes).native();
  first_.assign(front_ + size + guard_bytes, guard_pattern);
}

Storage::Storage(Device device, std::uint64_t size, void* borrowed)
    : device_(std::move(device)), size_(size), whole_(borrowed), first_(size, '\0') {
  borrowed_contents_ = fetch(0, size);
}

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

std::span<char> Storage::edit(std::uint64_t offset, std::uint64_t bytes) {
  mark_changed();
  copy_.reset();
  return std::span(first_).subspan(front_ + offset, bytes);
}

void Storage::in_pieces(std::uint64_t begin, std::uint64_t bytes,
                        const std::function<void(std::uint64_t, std::uint64_t)>& copy) const {
  if (own_ && bytes != 0) return copy(begin, bytes);
  for_each_allocation(*Access::state(device_), whole_, begin, bytes, copy);
}

void Storage::write(std::uint64_t begin, std::string_view bytes) {
  DeviceState& state = *Access::state(device_);
  in_pieces(begin, bytes.size(), [&](std::uint64_t at, std::uint64_t length) {
    check(state.plugin().write(state.context(), whole_, at, &bytes[at - begin], length));
  });
}

void Storage::restore() {
  if (changed_ && copy_) {
    DeviceState& state = *Access::state(device_);
    char* from = static_cast<char*>(copy_->native());
    in_pieces(0, first_.size(), [&](std::uint64_t at, std::uint64_t length) {
      check(
          state.plugin().copy(state.context(), static_cast<char*>(whole_) + at, from + at, length));
    });
  } else if (changed_ || overwritten_ != 0) {
    write(0, std::string_view(first_).substr(0, changed_ ? first_.size() : front_ + overwritten_));
  }
  changed_ = has_window_ = false;
  was_restored_ = true;
  overwritten_ = 0;
}

void Storage::give_back() { write(0, borrowed_contents_); }

void Storage::set_window(std::string contents) {
  window_ = std::move(contents);
  window_size_ = window_.size();
  if (own_ && window_size_ == room()) window_.append(guard_bytes, guard_pattern);
  has_window_ = false;
}

void Storage::restore_window() {
  if (!was_restored_) restore();
  if (has_window_) return;
  write(front_, window_);
  overwritten_ = std::max<std::uint64_t>(overwritten_, window_.size());
  has_window_ = true;
}

bool Storage::intact_after_window() {
  return read(window_size_, window_.size() - window_size_) ==
         std::string_view(window_).substr(window_size_);
}

void* Storage::handle(std::uint64_t offset) const {
  DeviceState& state = *Access::state(device_);
  const std::uint64_t start = front_ + offset;
  if (start == 0 || !state.backend().has(KTUNE_PLUGIN_OPAQUE_MEMORY))
    return static_cast<char*>(whole_) + start;
  std::shared_ptr<void>& view = views_[offset];
  if (view) return view.get();
  if (state.plugin().create_view == nullptr)
    throw PluginFailure(KTUNE_ERROR_UNSUPPORTED, device_.id() + " has no parts of buffers");
  ktune_memory made = nullptr;
  check(state.plugin().create_view(state.context(), whole_, start,
                                   (own_ ? own_->size() : size_) - start, &made));
  view = own_handle(device_, made, state.plugin().release_memory);
  return made;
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
  in_pieces(begin, end - begin, [&](std::uint64_t at, std::uint64_t length) {
    check(state.plugin().read(state.context(), &fetched_[at - begin], whole_, at, length));
  });
  return std::string_view(fetched_).substr(0, end - begin);
}

bool Storage::intact(std::uint64_t begin, std::uint64_t end) {
  return fetch(begin, end) == std::string_view(first_).substr(begin, end - begin);
}

}  // namespace ktune::detail
