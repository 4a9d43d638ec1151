#pragma once

#include <cstddef>
#include <vector>

namespace ktune::detail {

/// Times of one configuration, in milliseconds.
class Samples {
 public:
  /// A time that is zero, negative or not finite is the timer's fault, and is dropped.
  void add(double time);

  /// In the order taken.
  const std::vector<double>& all() const { return taken_; }
  std::size_t size() const { return sorted_.size(); }
  /// These need at least one sample.
  double median() const;
  double least() const { return sorted_.front(); }
  /// How far the median may be off: its standard error, from the spread of the middle samples.
  double error() const;

  /// Whether more would hardly move the median.
  bool is_steady() const;
  /// Whether it is faster than `other` by more than the noise in both.
  bool beats(const Samples& other) const;

 private:
  /// How much more often than chance its samples are below the other's, in standard deviations.
  double lead_in_ranks(const Samples& other) const;

  std::vector<double> taken_;
  std::vector<double> sorted_;
};

}  // namespace ktune::detail
