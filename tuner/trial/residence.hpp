#pragma once

#include "tuner/defaults/config_fitter.hpp"
#include "tuner/trial/tuning_device.hpp"

namespace ktune::detail {

/// Asks where the trials will run, so that a search starts from the default that a launch would
/// get. It remembers the answers. The device must outlive it.
ResidenceCounter residence_counter(TuningDevice& device, TuneOptions::Mode mode);

}  // namespace ktune::detail
