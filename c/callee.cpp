#include "c/callee.hpp"

#include <algorithm>

namespace ktune::c {
namespace {

Callee::Space space_of(const Device& device) {
  const std::string& backend = device.info().backend;
  if (backend == "host") return Callee::Space::host;
  return backend == "opencl" ? Callee::Space::handles : Callee::Space::addresses;
}

/// A signature from ktune 0.1 has no layouts, so the alignment is then that of the widest vector.
std::size_t alignment_of(const Signature& signature, std::uint32_t pointer) {
  if (pointer >= signature.layouts.size()) return 128;
  const Layout& layout = signature.layouts[pointer];
  if (layout.kind != Layout::Kind::pointer) return 1;
  return std::max({signature.layouts.at(layout.element).alignment, signature.widest_access, 1U});
}

std::size_t strictest_alignment(const Signature& signature) {
  std::size_t most = alignment_of(signature, 0);
  for (std::uint32_t i = 1; i < signature.layouts.size(); ++i)
    most = std::max(most, alignment_of(signature, i));
  return most;
}

}  // namespace

Callee::Callee(const Signature& signature, const Device* its_device)
    : device(its_device),
      unknown{.alignment = strictest_alignment(signature)},
      signature_(&signature) {
  if (device != nullptr) space = space_of(*device);
  by_position_.reserve(signature.parameters.size());
  for (const Parameter& parameter : signature.parameters) {
    by_position_.push_back({parameter.type, parameter.kind == Parameter::Kind::value,
                            !parameter.read_only, alignment_of(signature, parameter.layout)});
  }
}

Callee::Callee(const StepFunction& function, const Step& step, bool by_name)
    : device(&function.device()), space(space_of(*device)), takes_names(by_name) {
  for (const Kernel& kernel : step.kernels()) {
    const Function own = function.function(kernel.name());
    unknown.alignment = std::max(unknown.alignment, strictest_alignment(own.signature()));
    for (const Parameter& parameter : own.signature().parameters) {
      const Wanted wanted{parameter.type, parameter.kind == Parameter::Kind::value};
      by_name_.emplace(parameter.name, wanted);
      by_name_.emplace(kernel.name() + '.' + parameter.name, wanted);
    }
  }
  // A buffer may also be bound to parameters of other names, which may write it.
  for (auto& [name, wanted] : by_name_) wanted.alignment = unknown.alignment;
}

const Wanted& Callee::wanted(std::size_t index, const char* name) const {
  if (index < by_position_.size()) return by_position_[index];
  if (!takes_names || name == nullptr) return unknown;
  const auto found = by_name_.find(std::string_view(name));
  return found == by_name_.end() ? unknown : found->second;
}

std::string Callee::label(std::size_t index) const {
  std::string text = "argument " + std::to_string(index + 1);
  if (index >= by_position_.size()) return text;
  return text + " of " + signature_->name + ", \"" + signature_->parameters[index].name + "\",";
}

}  // namespace ktune::c
