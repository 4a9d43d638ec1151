#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "core/work/capture/capture.hpp"
#include "tuner/job/job.hpp"

namespace ktune::detail {

struct CaptureWish;

/// Throws an Error if the storages have more than so many bytes.
void check_capture_size(const Origins& origins, std::uint64_t most_bytes);

/// Writes the launches of one function that KTUNE_CAPTURE asks for. Thread-safe.
class Capturer {
 public:
  /// Takes the launch, or throws if its buffers have more than so many bytes. It leaves out of
  /// `kernel` the headers that no build reads.
  using Take = std::function<Capture(std::uint64_t most_bytes, KernelSpec& kernel)>;

  /// Null unless the variable names the kernel. A meaningless setting is an InputError.
  static std::unique_ptr<Capturer> for_kernel(const DefinitionPtr& definition);
  Capturer(DefinitionPtr definition, std::vector<CaptureWish*> wishes);

  /// Counts a launch, and writes it if it is due. A failure is one warning.
  void consider(const Size& size, const Take& take);
  /// Counts a launch that cannot be captured now, though a later one may be.
  void pass_over(const std::string& reason);

 private:
  /// Tells whether this one is wanted.
  bool count_launch();
  void warn_once(const std::string& reason);

  const DefinitionPtr definition_;
  const std::vector<CaptureWish*> wishes_;
  std::atomic<std::uint64_t> launches_{0};
  std::mutex mutex_;
  std::set<std::string> sizes_;
  std::set<std::string> warnings_;
};

}  // namespace ktune::detail
