#pragma once

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// A launch's arguments as they are now.
struct Snapshot {
  Capture capture;
  Origins origins;
};

/// Copies the values, and works out where the buffers lie. Their lengths must be known.
Snapshot outline(const Device& device, Arguments arguments);

/// Waits for the device, and copies the buffers.
void read_storages(const Device& device, Snapshot& snapshot);

}  // namespace ktune::detail
