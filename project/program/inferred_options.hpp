#pragma once

// A LaunchModel in the terms of a manifest.

#include "project/program/launch_model.hpp"

namespace ktune::detail {

/// Adds how the kernel is launched and tuned to `options`, which say how it is built.
KernelOptions with_launch(KernelOptions options, const LaunchModel& model,
                          const Signature& signature, const StoredLaunch& launch,
                          const Capture& capture);

/// Gives the capture the size that such options name, and has its arguments follow their formulas.
void fit_capture(const Definition& definition, const LaunchModel& model, Capture& capture);

}  // namespace ktune::detail
