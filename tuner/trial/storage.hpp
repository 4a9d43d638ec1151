#pragma once

#include <algorithm>
#include <functional>
#include <ktune/buffer.hpp>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ktune::detail {

/// A piece of device memory that trials run on, and its first contents. Offsets count bytes from
/// the start of those.
class Storage {
 public:
  /// How much of a buffer a probe replaces and compares. A smaller one has room for as much.
  static constexpr std::uint64_t window_bytes = std::uint64_t{512} << 10;

  /// Memory of its own, with a guard zone on either side.
  Storage(const Device& device, std::uint64_t size);
  /// The application's memory, which has no guards.
  Storage(Device device, std::uint64_t size, void* borrowed);

  /// Adds to the first contents.
  void append(std::string_view bytes);
  /// To change them before they are next restored.
  std::span<char> edit(std::uint64_t offset, std::uint64_t bytes);
  /// Keeps those on the device too, which makes restoring quick.
  void keep_copy_on_device();
  /// Puts them back, unless nothing may have changed.
  void restore();
  void mark_changed() {
    changed_ = true;
    has_window_ = false;
  }
  /// Puts back what the application had in borrowed memory.
  void give_back();

  /// Sets what a probe starts from. It may be up to room() long.
  void set_window(std::string contents);
  std::string_view window() const { return std::string_view(window_).substr(0, window_size_); }
  /// Puts that in place of the start of the contents.
  void restore_window();
  /// Changes what the device holds, but neither the first contents nor the window.
  void overwrite(std::uint64_t offset, std::string_view bytes) { write(front_ + offset, bytes); }
  /// Whether nothing was written past a window that takes all the room.
  bool intact_after_window();
  std::uint64_t room() const { return own_ ? std::max(size_, window_bytes) : size_; }

  std::uint64_t size() const { return size_; }
  /// What a kernel is given.
  void* handle(std::uint64_t offset) const;
  /// The whole allocation, and where an offset lies in it.
  std::pair<void*, std::uint64_t> locate(std::uint64_t offset) const {
    return {whole_, front_ + offset};
  }

  std::string_view first(std::uint64_t offset, std::uint64_t bytes) const;
  /// What it holds now. Valid until the next call.
  std::string_view read(std::uint64_t offset, std::uint64_t bytes);
  /// Whether all before or from the offset, guard included, is as it first was.
  bool intact_before(std::uint64_t offset) { return intact(0, front_ + offset); }
  bool intact_from(std::uint64_t offset) { return intact(front_ + offset, first_.size()); }

 private:
  std::string_view fetch(std::uint64_t begin, std::uint64_t end);
  /// Calls `copy` with the start and the length of each piece that a driver takes at once.
  void in_pieces(std::uint64_t begin, std::uint64_t bytes,
                 const std::function<void(std::uint64_t, std::uint64_t)>& copy) const;
  void write(std::uint64_t begin, std::string_view bytes);
  bool intact(std::uint64_t begin, std::uint64_t end);

  Device device_;
  std::uint64_t size_;
  std::uint64_t front_ = 0;
  std::optional<Memory> own_;
  std::optional<Memory> copy_;
  /// By offset, where none can be added to a handle.
  mutable std::map<std::uint64_t, std::shared_ptr<void>> views_;
  void* whole_;
  std::string first_;  ///< With the guards.
  std::uint64_t filled_ = 0;
  std::string fetched_;
  std::string borrowed_contents_;
  std::string window_;  ///< With the guard, if it takes all the room.
  std::uint64_t window_size_ = 0;
  std::uint64_t overwritten_ = 0;  ///< By windows, since the first contents were restored.
  bool changed_ = true;
  bool was_restored_ = false;
  bool has_window_ = false;
};

}  // namespace ktune::detail
