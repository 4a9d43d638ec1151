#pragma once

#include <ktune/device.hpp>
#include <ktune/tuning.hpp>

#include "core/base/files.hpp"

namespace ktune::detail {

/// Keeps two tuners on this machine, of any user, from timing on one piece of hardware at once.
/// It only guards the quality of the times, so a tuner that cannot have it goes on without.
class DeviceLock {
 public:
  class Held {
   public:
    /// Waits for the other tuner's trial to end, but no longer than `patience`.
    Held(DeviceLock& lock, Seconds patience);
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held();

   private:
    DeviceLock& lock_;
  };

  explicit DeviceLock(const DeviceInfo& device);

 private:
  std::string id_;
  /// Held while waiting for the other file, so that its holder cannot take it again at once.
  Descriptor turnstile_;
  Descriptor file_;
  bool gave_up_ = false;  ///< Last time. The holder may be stopped, so it is not waited for again.
};

}  // namespace ktune::detail
