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

  const ktune::Plan& advance_plan() const { return advance_; }
  const ktune::Plan& fastest_wave_plan() const { return fastest_wave_; }

 private:
  void update_ghosts();
  double stable_time_step();

  Strip strip_;
  double dx_;
  float gravity_;
  ktune::Function pack_halo_;
  ktune::Function set_ghosts_;
  ktune::Plan fastest_wave_;
  ktune::Plan advance_;
  // kernels/water.h has the layout of states and halos.
  ktune::Buffer<float> state_;
  ktune::Buffer<float> next_;
  ktune::Buffer<float> halo_;
  ktune::Buffer<float> speeds_;
  std::vector<float> incoming_;
};
