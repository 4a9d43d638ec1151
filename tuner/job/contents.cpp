#include "tuner/job/contents.hpp"

#include <algorithm>
#include <cfloat>
#include <cstring>

#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// An integer buffer that is updated and has fewer elements is likely to hold counters or locks.
constexpr std::size_t fewest_data_elements = 64;

/// Replaces each element by what `next` makes of it. The arithmetic is in double or int64_t.
template <class Next>
void transform(std::span<char> bytes, Scalar scalar, Next next) {
  with_type(scalar, [&]<class T>(T element) {
    using Through = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;
    for (std::size_t at = 0; at + sizeof(T) <= bytes.size(); at += sizeof(T)) {
      std::memcpy(&element, &bytes[at], sizeof element);
      const auto value = static_cast<Through>(next(static_cast<Through>(element)));
      if constexpr (std::is_same_v<T, long double>) {
        write_number(&bytes[at], scalar, value);
      } else {
        element = static_cast<T>(value);
        std::memcpy(&bytes[at], &element, sizeof element);
      }
    }
  });
}

/// Up to `most` in size, as far as the type holds that. With `signs`, a quarter are negative.
class WholeNumbers {
 public:
  WholeNumbers(Scalar scalar, std::uint16_t uses, std::int64_t most, bool signs)
      : least_((uses & Parameter::needs_positive) != 0 ? 1 : 0),
        signs_(signs && least_ == 0 && (uses & Parameter::shifts) == 0 &&
               limits_of(scalar).first < 0),
        most_(static_cast<std::int64_t>(std::min<long double>(
            (uses & Parameter::shifts) != 0 ? 7 : most, limits_of(scalar).second))) {}

  std::int64_t operator()(std::uint64_t bits) const {
    const auto size = least_ + static_cast<std::int64_t>((bits >> 8) % (most_ - least_ + 1));
    return signs_ && bits % 4 == 0 ? -size : size;
  }

 private:
  std::int64_t least_;
  bool signs_;
  std::int64_t most_;
};

bool is_whole(Scalar scalar) { return is_integer(scalar) || scalar == Scalar::boolean; }

/// Data that is nearly all zeros hides what is done with it. This gives what its zeros become: the
/// mean magnitude of the rest, or 1. For other data it is 0.
double in_place_of_zeros(std::span<char> bytes, Scalar scalar) {
  constexpr std::size_t nearly_all = 16;
  if (std::cmp_greater(nearly_all * (std::ssize(bytes) - std::ranges::count(bytes, '\0')),
                       bytes.size()))
    return 0;
  double sum = 0;
  double count = 0;
  transform(bytes, scalar, [&](auto element) {
    if (const auto value = static_cast<double>(element); std::isnormal(value))
      std::tie(sum, count) = std::pair(sum + std::abs(value), count + 1);
    return element;
  });
  return count == 0 ? 1 : sum / count;
}

void vary_reals(std::span<char> bytes, Scalar scalar, bool steers, ProbeData kind, Random& random) {
  const double for_zero = steers ? 0 : in_place_of_zeros(bytes, scalar);
  transform(bytes, scalar, [&](auto element) {
    const auto value = element == 0 && for_zero != 0 ? for_zero : static_cast<double>(element);
    const std::uint64_t bits = random.next();
    const double varied = value * (1 - static_cast<double>(bits >> 48) * 0x1p-17);
    if (!steers && kind == ProbeData::sparse && bits % 4 == 0) return 0.0;
    if (!steers && kind == ProbeData::large) return varied * 128;
    if (steers || (kind != ProbeData::both_signs && kind != ProbeData::negative)) return varied;
    return kind == ProbeData::negative || bits % 4 == 0 ? -std::abs(varied) : std::abs(varied);
  });
}

void vary_integers(std::span<char> bytes, Scalar scalar, std::uint16_t uses, ProbeData kind,
                   Random& random) {
  constexpr std::int64_t beyond_16_bits = 100000;
  const bool has_signs = kind == ProbeData::both_signs || kind == ProbeData::negative;
  const WholeNumbers numbers(scalar, uses, beyond_16_bits, has_signs);
  transform(bytes, scalar, [&](auto element) {
    const std::uint64_t bits = random.next();
    if (kind == ProbeData::negative) return numbers(bits & ~std::uint64_t{3});
    if (kind == ProbeData::sparse && bits % 4 == 0 && (uses & Parameter::needs_positive) == 0)
      return std::int64_t{0};
    // Flags and labels keep some of the values that the kernel may test them for.
    return bits >> 62 == 0 ? static_cast<std::int64_t>(element) : numbers(bits);
  });
}

/// No offset grows, and none overtakes another, but the lengths between them become irregular.
void lower_offsets(std::span<char> bytes, std::size_t own_bytes, Scalar scalar) {
  const std::size_t width = size_of(scalar);
  const bool are_sizes = own_bytes < fewest_data_elements * width;
  for (std::size_t at = width; !are_sizes && at + width <= std::min(own_bytes, bytes.size());
       at += width) {
    // Unless they start again, these may be links, of which a lower one could close a cycle.
    const long double offset = read_number(&bytes[at], scalar);
    if (offset != 0 && offset < read_number(&bytes[at - width], scalar)) return;
  }
  transform(bytes, scalar, [&](auto element) {
    constexpr std::int64_t kept[] = {0, 3, 7, 13, 14, 21};
    constexpr std::int64_t period = 23;
    const auto offset = static_cast<std::int64_t>(element);
    if (are_sizes || offset < 0) return offset > 1 ? offset - 1 : offset;
    return offset / period * period + std::ranges::upper_bound(kept, offset % period)[-1];
  });
}

/// All buffers get the same swaps, and over a distance that keeps each index in its place in a
/// pair, a triple or a quadruple.
void shuffle_indices(std::span<char> bytes, Scalar scalar) {
  const std::size_t width = size_of(scalar);
  const std::size_t distance = 12 * width;
  Random random(1);
  for (std::size_t at = 0; at + distance + width <= bytes.size(); at += width) {
    if (random.next() >> 63 != 0)
      std::swap_ranges(&bytes[at], &bytes[at + width], &bytes[at + distance]);
  }
}

void vary_indices(std::span<char> bytes, std::size_t own_bytes, Scalar scalar, std::uint16_t uses,
                  Random& random) {
  if ((uses & Parameter::is_ordered) != 0) return lower_offsets(bytes, own_bytes, scalar);
  if (own_bytes >= fewest_data_elements * size_of(scalar)) shuffle_indices(bytes, scalar);
  if ((uses & Parameter::may_be_negative) == 0 || limits_of(scalar).first == 0) return;
  transform(bytes, scalar, [&](auto element) { return random.next() % 4 == 0 ? -1 : element; });
}

/// What a setting in a variable becomes. A stride of 2 needs the sizes beside it to be smaller.
long double varied_setting(long double value, Scalar scalar, ProbeData kind) {
  const bool is_special = value == 0 || value == 1;
  if (is_floating(scalar)) return kind == ProbeData::other_variables && is_special ? 0.75L : value;
  if (kind == ProbeData::smaller_variables) return value > 1 ? value - 1 : value;
  if (is_special) return scalar == Scalar::boolean ? 1 - value : value + 1;
  return value > 16 ? std::floor(value / 4) : value;
}

}  // namespace

std::string_view describe(ProbeData kind) {
  constexpr std::string_view words[] = {"",
                                        "",
                                        "on data of both signs, ",
                                        "on negative data, ",
                                        "starting from zeros, ",
                                        "on data with zeros, ",
                                        "on larger data, ",
                                        "with other indices, ",
                                        "with smaller integers in its variables or structures, ",
                                        "with other settings in its variables, "};
  return words[static_cast<std::size_t>(kind)];
}

bool affects(ProbeData kind, Scalar scalar, std::uint16_t uses) {
  const bool is_written = (uses & Parameter::writes) != 0;
  if ((uses & Parameter::reads) == 0 || scalar == Scalar::other) return false;
  if ((uses & Parameter::steers) != 0)
    return kind == ProbeData::other_indices && is_integer(scalar) && !is_written;
  if (kind == ProbeData::from_zero) return is_floating(scalar) && is_written;
  if (kind == ProbeData::large) return is_floating(scalar);
  return kind == ProbeData::both_signs || kind == ProbeData::negative || kind == ProbeData::sparse;
}

void fill_plainly(std::span<char> bytes, const JobArgument& argument, std::uint64_t seed) {
  const Scalar scalar = argument.fields.empty() ? argument.type.scalar : argument.check.scalar;
  if (is_floating(scalar)) return fill_random(bytes, scalar, 0, 1, seed);
  Random random(seed);
  for (const Leaf& field : argument.fields) {
    for (std::size_t at = field.offset; is_floating(field.scalar) && at < bytes.size();
         at += argument.type.size)
      write_number(&bytes[at], field.scalar, random.fraction());
  }
}

std::uint64_t safe_indices(const Job& job, const std::vector<BoundArgument>& arguments) {
  long double indices = UINT32_MAX;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const BoundArgument& argument = arguments[i];
    const Type& type = job.arguments[i].type;
    long double limit = 0;
    if (argument.storage >= 0 && type.size != 0) {
      const std::uint64_t elements = job.storages[argument.storage].size() / type.size;
      limit = static_cast<long double>(elements);
    } else if (!argument.value.empty() && is_integer(type.scalar) &&
               argument.has(Parameter::steers)) {
      limit = read_number(argument.value.data(), type.scalar);
    }
    if (limit > 1) indices = std::min(indices, limit);
  }
  return static_cast<std::uint64_t>(indices);
}

bool fill_boldly(std::span<char> bytes, const JobArgument& argument, std::uint64_t indices) {
  const Scalar scalar = argument.check.scalar;
  const bool steers = argument.has(Parameter::steers);
  const bool is_updated = argument.is_output() && argument.has(Parameter::writes);
  if (!argument.has(Parameter::reads) || (is_updated && argument.check.compare != Compare::each))
    return false;
  Random random(hash_bytes(argument.name).high);
  if (is_floating(scalar)) {
    if (steers || argument.has(Parameter::needs_positive)) return false;
    // With as many of each sign, sums would cancel down to their rounding errors.
    const std::size_t width = size_of(scalar);
    const std::size_t sign_byte =
        scalar == Scalar::long_double && LDBL_MANT_DIG == 64 ? 9 : width - 1;
    for (std::size_t at = sign_byte; at < bytes.size();) {
      bytes[at] = static_cast<char>(bytes[at] | '\x80');
      at += width * (1 + (random.next() >> 32) * 7 / 0x100000000);
    }
    return true;
  }
  if (!is_whole(scalar) ||
      (is_updated && (steers || bytes.size() < fewest_data_elements * size_of(scalar))))
    return false;
  if (steers) {
    // Counting up makes a permutation, rising offsets and a list without cycles alike.
    const auto count = static_cast<std::uint64_t>(std::min<long double>(
        argument.has(Parameter::shifts) ? 8 : indices, limits_of(scalar).second + 1));
    transform(bytes, scalar, [&, i = std::uint64_t{0}](auto) mutable { return i++ % count; });
  } else {
    const WholeNumbers numbers(scalar, argument.uses, 1000, true);
    transform(bytes, scalar, [&](auto) { return numbers(random.next()); });
  }
  return true;
}

void fill_with_noise(std::span<char> bytes, Scalar scalar) {
  constexpr std::size_t period = std::size_t{16} * 1021;
  const std::span<char> start = bytes.first(std::min(period, bytes.size()));
  fill_random(start, scalar, scalar == Scalar::boolean ? 0 : 77,
              scalar == Scalar::boolean ? 1 : 125, 1);
  for (std::size_t at = period; at < bytes.size(); at += period)
    std::memcpy(&bytes[at], bytes.data(), std::min(period, bytes.size() - at));
}

void vary_for_probe(std::span<char> bytes, std::size_t own_bytes, const Check& check,
                    std::uint16_t uses, ProbeData kind, std::uint64_t seed) {
  const bool is_written = (uses & Parameter::writes) != 0;
  const bool steers = (uses & Parameter::steers) != 0;
  // Scratch space may hold anything, and a minimum or maximum passes over the NaN of a trial.
  if (is_written && check.compare == Compare::none && (uses & Parameter::reads) == 0 &&
      kind != ProbeData::as_given)
    return (void)std::ranges::fill(bytes, kind == ProbeData::negative ? '\xF7' : '\x77');
  if (check.scalar == Scalar::other || (is_written && check.compare != Compare::each)) return;
  Random random(seed);
  if ((uses & Parameter::reads) == 0) {
    fill_with_noise(bytes, check.scalar);
  } else if (kind == ProbeData::as_given) {
    return;
  } else if (is_floating(check.scalar)) {
    if (is_written && !steers && kind == ProbeData::from_zero)
      return (void)std::ranges::fill(bytes, 0);
    vary_reals(bytes, check.scalar, steers, kind, random);
  } else if (steers) {
    if (affects(kind, check.scalar, uses))
      vary_indices(bytes, own_bytes, check.scalar, uses, random);
  } else if ((!is_written || own_bytes >= fewest_data_elements * size_of(check.scalar) ||
              std::ranges::any_of(bytes, [](char byte) { return byte != 0; }))) {
    vary_integers(bytes, check.scalar, uses, kind, random);
  }
}

void lower_sizes(std::span<char> elements, const InnerSizes& sizes) {
  for (; !sizes.fields.empty() && elements.size() >= sizes.element_bytes;
       elements = elements.subspan(sizes.element_bytes)) {
    for (const auto& [offset, scalar] : sizes.fields)
      write_number(&elements[offset], scalar,
                   varied_setting(read_number(&elements[offset], scalar), scalar,
                                  ProbeData::smaller_variables));
  }
}

void vary_for_probe(std::map<std::string, std::string>& variables, const std::string& prefix,
                    const Signature& signature, ProbeData kind, std::set<std::string>& varied) {
  constexpr std::size_t most_sizes = 32;
  if (kind < ProbeData::smaller_variables) return;
  for (const DeviceVariable& variable : signature.variables) {
    const auto known = variables.find(prefix + variable.name);
    const std::vector<Leaf> leaves = leaves_of(signature, variable.layout);
    if (known == variables.end() || (variable.is_written && !variable.is_constant) ||
        leaves.size() > most_sizes || !varied.insert(known->first).second)
      continue;
    for (const Leaf& leaf : leaves) {
      std::string& bytes = known->second;
      if (leaf.scalar == Scalar::other || leaf.offset + size_of(leaf.scalar) > bytes.size())
        continue;
      const long double value = read_number(&bytes[leaf.offset], leaf.scalar);
      write_number(&bytes[leaf.offset], leaf.scalar, varied_setting(value, leaf.scalar, kind));
    }
  }
}

}  // namespace ktune::detail
