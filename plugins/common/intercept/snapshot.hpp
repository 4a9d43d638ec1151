#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

#include "plugins/common/intercept/launch.hpp"

namespace ktune::plugin::intercept {

/// Throws if it cannot, and never has the process signalled for a file that is too large.
void write_whole(const std::filesystem::path& file, std::string_view bytes);

/// Each parameter's bytes, in hexadecimal.
nlohmann::json arguments_as_json(const std::vector<Slot>& slots, std::string_view arguments);

/// Stores one launch in a folder of its own, with what its memory held before and after.
///
/// No types are known here, so any word that lies in an allocation is taken for a pointer.
class Snapshot {
 public:
  /// Throws if the arguments lead to more than `most_bytes`. What is reached only through other
  /// memory may be there by chance, and is listed without its contents once there is no room.
  Snapshot(std::filesystem::path folder, Launch launch, const Memory& memory,
           std::uint64_t most_bytes);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  /// Removes the folder unless it is complete.
  ~Snapshot();

  /// To be called when the launch has ended.
  void complete(const Memory& memory);
  const std::filesystem::path& folder() const { return folder_; }
  std::uint64_t bytes() const { return bytes_; }
  std::uint64_t changed_pages() const { return changed_pages_; }
  /// Whether the launch has changed nothing, or little of the buffers that it has changed.
  bool is_sparse() const { return changed_pages_ * 4 <= pages_of_outputs_; }

 private:
  struct Part {
    std::string file;
    Span span;
    std::vector<std::size_t> hashes;  ///< Of its pages.
  };

  /// Stores what the span holds now, and returns that.
  std::string keep(const std::string& file, const Span& span, const Memory& memory);
  void store_first_contents(const Memory& memory, std::uint64_t most_bytes);

  std::filesystem::path folder_;
  Launch launch_;
  std::vector<Span> allocations_;
  std::vector<Part> parts_;
  std::uint64_t bytes_ = 0;
  std::uint64_t changed_pages_ = 0;
  std::uint64_t pages_of_outputs_ = 0;
  bool is_complete_ = false;
};

/// The arguments of a launch lead to so many bytes, which is too many.
struct TooLarge {
  std::uint64_t bytes = 0;
};

}  // namespace ktune::plugin::intercept
