#pragma once

#include <ktune/step.hpp>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "python/native/callee.hpp"

namespace ktune::python {

/// What ktune.StepFunction holds. Use it with the GIL.
class StepCallee {
 public:
  /// `names` are those of its function's parameters.
  StepCallee(StepFunction ready, const Step& step, std::vector<std::string> names,
             bool is_manifests);
  StepCallee(StepCallee&&) = default;

  const std::string& name() const { return name_; }
  const StepFunction& function() const { return *function_; }
  const Home& home() const { return home_; }
  /// Throws an InputError if the step has no such kernel.
  const Callee& kernel(std::string_view name) const;
  /// Of the elements of a buffer such as "produce.p.u", or "u".
  Scalar scalar_at(std::string_view path) const;
  /// For a call with so many arguments. They last as long as this does.
  std::span<const Place> places(std::size_t count);

 private:
  Place manifests_argument() const;

  Owned<StepFunction> function_;
  std::string name_;
  Home home_;
  std::vector<std::string> names_;
  bool is_manifests_;
  std::map<std::string, Callee, std::less<>> kernels_;
  std::map<std::size_t, std::vector<Place>> places_;
};

}  // namespace ktune::python
