#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/space/points.hpp"

namespace ktune::detail {

/// The ways in which two points can differ. Each feature gives a point a number, from the value of
/// one parameter: its rank, its identity, or whether it is a power of two.
class Features {
 public:
  explicit Features(const Points& points);

  std::size_t size() const { return features_.size(); }
  float of(std::size_t point, std::size_t feature) const {
    const Feature& chosen = features_[feature];
    return chosen.by_value[points_[point][chosen.parameter]];
  }
  /// How much a difference in the feature is expected to matter, before anything is measured.
  double usual_weight(std::size_t feature) const { return features_[feature].weight; }

 private:
  struct Feature {
    std::size_t parameter;
    std::vector<float> by_value;
    double weight;
  };
  void add_those_of(std::size_t parameter);

  const Points& points_;
  std::vector<Feature> features_;
};

}  // namespace ktune::detail
