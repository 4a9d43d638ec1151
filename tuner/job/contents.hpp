#pragma once

// The data that ktune makes up for a buffer, going by what the kernel does with it.

#include <set>

#include "tuner/job/job.hpp"

namespace ktune::detail {

/// Fractions for floating types, also among a structure's fields. The rest stays zero.
void fill_plainly(std::span<char> bytes, const JobArgument& argument, std::uint64_t seed);

/// How many values from 0 up are likely to be valid as an index into any of the job's buffers.
std::uint64_t safe_indices(const Job& job, const std::vector<BoundArgument>& arguments);

/// Turns plain contents into ones with both signs, or with integers that are not zero, where the
/// kernel seems to bear that. Returns whether it did.
bool fill_boldly(std::span<char> bytes, const JobArgument& argument, std::uint64_t indices);

/// Values that are unlikely to be anyone's result.
void fill_with_noise(std::span<char> bytes, Scalar scalar);

/// What a probe does to the data.
enum class ProbeData : std::uint8_t {
  as_given,  ///< For a reference that bears nothing else.
  varied,    ///< Each element keeps its sign and roughly its size.
  both_signs,
  negative,
  from_zero,      ///< What is updated in place starts at zero, where no increment is rounded away.
  sparse,         ///< Some elements are zero.
  large,          ///< Reals are some hundred times their size.
  other_indices,  ///< Indices change places, and offsets keep only their order.
  smaller_variables,  ///< Sizes in variables and in buffers of structures are one less.
  other_variables,    ///< Settings that are passed in variables are not 0 or 1.
};

/// How a message about a probe starts: "on negative data, ".
std::string_view describe(ProbeData kind);
/// Whether that kind changes a buffer otherwise than `varied` does.
bool affects(ProbeData kind, Scalar scalar, std::uint16_t uses);

/// Changes the elements as far as is safe for a kernel with these `uses`. The buffer itself has
/// `own_bytes`, and may be repeated beyond those.
void vary_for_probe(std::span<char> bytes, std::size_t own_bytes, const Check& check,
                    std::uint16_t uses, ProbeData kind, std::uint64_t seed);

/// Changes structures as `smaller_variables` does variables.
void lower_sizes(std::span<char> elements, const InnerSizes& sizes);

/// The same for what the host has written to a kernel's variables, whose names follow `prefix`. It
/// passes over those in `varied`, and adds the others.
void vary_for_probe(std::map<std::string, std::string>& variables, const std::string& prefix,
                    const Signature& signature, ProbeData kind, std::set<std::string>& varied);

}  // namespace ktune::detail
