#pragma once

#include <ktune/ktune.hpp>
#include <vector>

#include "dam_break.hpp"
#include "strip.hpp"

/// A first-order finite-volume solver for one rank's strip. Making and running it are collective.
class Solver {
 public:
  Solver(const DamBreak& problem, const Strip& strip, const ktune::Session& session,
         const ktune::Device& device);

  /// Moves on by so many seconds, and returns the number of steps that it took.
  int run(double duration);
  /// The strip's cells, row by row.
  std::vector<float> depths() const;

  ktune::StepPlan advance_plan() const { return advance_.plan(advance_arguments(0)); }
  const ktune::Plan& fastest_wave_plan() const { return fastest_wave_; }

 private:
  ktune::Fields advance_arguments(double dt) const;
  void exchange_halo();
  double stable_time_step();

  Strip strip_;
  double dx_;
  float gravity_;
  ktune::Function pack_halo_;
  ktune::Plan fastest_wave_;
  ktune::StepFunction advance_;
  // kernels/water.cuh has the layout of these and of the halo.
  ktune::Buffer<float> h_;
  ktune::Buffer<float> hu_;
  ktune::Buffer<float> hv_;
  ktune::Fields basin_;
  ktune::Buffer<float> halo_;
  ktune::Buffer<float> speeds_;
  std::vector<float> incoming_;
};
