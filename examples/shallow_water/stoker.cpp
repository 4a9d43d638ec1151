#include "stoker.hpp"

#include <cmath>

Stoker::Stoker(const DamBreak& problem) : problem_(problem) {
  // Bisects for the depth at which the rarefaction and the bore give the water the same velocity.
  const double g = problem.gravity;
  double low = problem.downstream;
  double high = problem.upstream;
  for (int i = 0; i < 60; ++i) {
    const double h = (low + high) / 2;
    const double behind_rarefaction = 2 * (std::sqrt(g * problem.upstream) - std::sqrt(g * h));
    const double behind_bore =
        (h - problem.downstream) * std::sqrt(g / 2 * (1 / h + 1 / problem.downstream));
    (behind_rarefaction > behind_bore ? low : high) = h;
    level_depth_ = h;
    level_velocity_ = behind_rarefaction;
  }
}

double Stoker::depth(double distance, double time) const {
  const double g = problem_.gravity;
  const double speed = distance / time;
  const double upstream_wave = std::sqrt(g * problem_.upstream);
  const double bore = level_depth_ * level_velocity_ / (level_depth_ - problem_.downstream);

  if (speed < -upstream_wave) return problem_.upstream;
  if (speed < level_velocity_ - std::sqrt(g * level_depth_)) {
    return std::pow(2 * upstream_wave - speed, 2) / (9 * g);
  }
  return speed < bore ? level_depth_ : problem_.downstream;
}
