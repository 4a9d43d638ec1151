#pragma once

#include "dam_break.hpp"

/// Stoker's exact solution for a dam of endless length: a rarefaction runs upstream and a bore
/// downstream, with a level stretch between them.
class Stoker {
 public:
  explicit Stoker(const DamBreak& problem);

  /// At a distance downstream of the dam, and a time after 0.
  double depth(double distance, double time) const;

 private:
  DamBreak problem_;
  double level_depth_ = 0;
  double level_velocity_ = 0;
};
