#pragma once

#include <ktune/step.hpp>
#include <map>
#include <string>
#include <vector>

namespace ktune::c {

/// What a parameter asks of an array. The defaults suit one of which nothing is known.
struct Wanted {
  Type type;
  bool is_value = false;
  bool may_write = true;
  std::size_t alignment = 1;
};

/// What arguments are converted for: a function, a step, or a kernel within a step.
class Callee {
 public:
  /// What a device's memory is to the host.
  enum class Space : std::uint8_t { host, addresses, handles };

  explicit Callee(const Function& function) : Callee(function.signature(), &function.device()) {}
  /// There is no device while a step's body runs.
  Callee(const Signature& signature, const Device* its_device);
  Callee(const StepFunction& function, const Step& step, bool by_name);

  /// For an argument of the call itself. A field gets `unknown`.
  const Wanted& wanted(std::size_t index, const char* name) const;
  /// `argument 2, "x",`
  std::string label(std::size_t index) const;

  const Device* device;
  Space space = Space::addresses;
  bool takes_names = false;
  Wanted unknown;

 private:
  const Signature* signature_ = nullptr;
  std::vector<Wanted> by_position_;
  std::map<std::string, Wanted, std::less<>> by_name_;
};

}  // namespace ktune::c
