#pragma once

#include <ktune/argument.hpp>

#include "compile/kernel_builds.hpp"

namespace ktune::detail {

/// An argument that can be passed as it is. Launches read little else, so it is kept small.
struct UsualArgument {
  Parameter::Kind kind = Parameter::Kind::value;
  bool exists = false;  ///< If not, every argument needs a closer look.
  std::uint16_t alignment_mask = 0;
  Type type;

  bool is(const Argument& argument) const {
    const auto address = reinterpret_cast<std::uintptr_t>(argument.data);
    return exists && argument.kind == kind && argument.type == type && address != 0 &&
           (address & alignment_mask) == 0;
  }
};

/// What a parameter's full layout asks of its argument, beyond a type of the right kind and size.
class Expectation {
 public:
  /// `has_addresses` is false for a device whose memory is known by handles.
  Expectation(const Definition& definition, const Signature& signature, std::size_t index,
              bool has_addresses);

  /// `type` is the parameter's, as the compiled code has it.
  UsualArgument usual(Type type) const;
  /// Throws an InputError that names the parameter.
  void check(const Definition& definition, const Argument& argument) const;

 private:
  /// What a type holds, to any depth but not through its pointers.
  struct Contents {
    std::uint64_t doubles = 0;
    std::uint64_t converted = 0;  ///< Numbers of the type that double has become.
    std::uint64_t bytes = 0;      ///< Without padding.
    bool is_known = true;
  };

  static Contents contents_of(const std::vector<Layout>& layouts, const Layout& layout,
                              Scalar converted);
  /// What is wrong with the argument, or nothing.
  std::string fault_of_pointer(const Argument& argument) const;
  std::string fault_of_elements(const Argument& argument) const;

  const Parameter* parameter_;
  std::size_t index_;
  std::uintptr_t alignment_mask_ = 0;
  bool checks_elements_ = false;
  bool is_padded_triple_ = false;
  /// Set for a structure in which the precision may have changed a member.
  std::optional<Precision> precision_;
  Contents contents_;
};

}  // namespace ktune::detail
