#pragma once

#include <ktune/argument.hpp>

#include "jit/program.hpp"

namespace ktune::detail {

/// What a parameter's full layout asks of its argument, beyond a type of the right kind and size.
class Expectation {
 public:
  /// `has_addresses` is false for a device whose memory is known by handles.
  Expectation(const Definition& definition, const Signature& signature, std::size_t index,
              bool has_addresses);

  /// Throws an InputError that names the parameter.
  void check(const Definition& definition, const Argument& argument) const {
    const auto address = reinterpret_cast<std::uintptr_t>(argument.data);
    if ((address & alignment_mask_) != 0 || address == 0 || checks_elements_) [[unlikely]]
      check_closely(definition, argument);
  }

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
  void check_closely(const Definition& definition, const Argument& argument) const;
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
