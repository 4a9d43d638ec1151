#include "tuner/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "base/text.hpp"
#include "core/runtime/device/allocations.hpp"
#include "core/work/arguments/flat_parameters.hpp"
#include "core/work/kernel/rules.hpp"
#include "core/work/source/language.hpp"
#include "tuner/elements.hpp"

namespace ktune::detail {
namespace {

using Relation = Clause::Relation;

/// A table that is passed by value is data, and is not probed number by number.
constexpr std::size_t most_fields = 32;

bool is_one_number(const Type& type) {
  return type.scalar != Scalar::other && type.size == size_of(type.scalar);
}

std::optional<Number> number_of(const std::string& text) {
  Number number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

/// The memory of a buffer argument.
struct BufferExtent {
  BufferExtent(const Argument& buffer, bool has_addresses)
      : start(has_addresses ? PlaceInBuffer{nullptr, reinterpret_cast<std::uintptr_t>(buffer.data)}
                            : place_in_buffer(buffer.data)),
        bytes(buffer.bytes == Argument::unknown_length ? 0 : buffer.bytes) {}

  /// How many bytes it starts after the other, if the two are known to share memory.
  std::optional<std::int64_t> distance_from(const BufferExtent& other) const {
    const std::uint64_t after = start.offset - other.start.offset;
    if (start.whole != other.start.whole || (after != 0 && after >= other.bytes && -after >= bytes))
      return std::nullopt;
    return static_cast<std::int64_t>(after);
  }

  PlaceInBuffer start;
  std::uint64_t bytes;
};

bool is_given_buffer(const Argument& argument) {
  return argument.kind == Parameter::Kind::buffer && argument.data != nullptr;
}

/// The value of a quantity of the kind `buffer` or `distance`.
Number place_among(Arguments arguments, const Quantity& quantity) {
  const bool wants_distance = quantity.kind == Quantity::Kind::distance;
  const Argument& argument = arguments[quantity.index];
  if (argument.kind != Parameter::Kind::buffer) return unknown_number;
  if (argument.data == nullptr) return wants_distance ? unknown_number : -1;
  const BufferExtent own(argument, quantity.has_addresses);
  std::optional<std::int64_t> nearest;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (i == quantity.index || !is_given_buffer(arguments[i])) continue;
    const auto distance = own.distance_from({arguments[i], quantity.has_addresses});
    if (!distance) continue;
    if (*distance == 0) return wants_distance ? 0 : static_cast<Number>(i + 1);
    if (!nearest || std::abs(*distance) < std::abs(*nearest)) nearest = distance;
  }
  if (!wants_distance) return nearest ? 0.5 : 0;
  return nearest ? static_cast<Number>(*nearest) : unknown_number;
}

}  // namespace

bool share_memory(const Argument& a, const Argument& b, bool has_addresses) {
  return is_given_buffer(a) && is_given_buffer(b) &&
         BufferExtent(a, has_addresses).distance_from({b, has_addresses});
}

Number Quantity::in(const Range& range, Arguments arguments) const {
  if (kind == Kind::axis) return static_cast<Number>(range[index]);
  if (kind == Kind::addresses) {
    std::uintptr_t bits = 0;
    for (const Argument& each : arguments) {
      if (each.kind == Parameter::Kind::buffer) bits |= reinterpret_cast<std::uintptr_t>(each.data);
    }
    return static_cast<Number>(static_cast<std::uint16_t>(bits));
  }
  if (index >= arguments.size()) return unknown_number;
  if (kind == Kind::buffer || kind == Kind::distance) return place_among(arguments, *this);
  const Argument& argument = arguments[index];
  if (argument.kind != Parameter::Kind::value) return unknown_number;
  // A launch converts an integer of another type, and a double for another precision.
  const bool converts =
      is_one_number(argument.type) && (is_floating(scalar) ? argument.type.scalar == Scalar::float64
                                                           : !is_floating(argument.type.scalar));
  const Scalar given = converts ? argument.type.scalar : scalar;
  if (size_of(given) > argument.type.size) return unknown_number;
  const Number value = read_number(static_cast<const char*>(argument.data), given);
  return given == scalar || !is_floating(scalar) ? value : rounded_to(value, scalar);
}

Number Quantity::in(const Values& by_name) const {
  const auto found = by_name.find(name);
  if (found == by_name.end()) return kind == Kind::addresses ? 0 : unknown_number;
  const Value::Variant& value = found->second.variant();
  if (std::holds_alternative<std::string>(value)) return unknown_number;
  const auto* whole = std::get_if<std::int64_t>(&value);
  const Number number = whole != nullptr ? static_cast<Number>(*whole) : found->second.real();
  return is_floating(scalar) ? rounded_to(number, scalar) : number;
}

Value Quantity::value_of(Number number) const {
  if (is_floating(scalar) || number > INT64_MAX) return static_cast<double>(number);
  return static_cast<std::int64_t>(number);
}

std::vector<Quantity> quantities_of(const Signature& signature, bool has_addresses) {
  std::vector<Quantity> quantities;
  const std::vector<FlatParameter> parameters = flat_parameters(signature);
  quantities.reserve(4 + parameters.size());
  for (std::uint32_t axis = 0; axis < 3; ++axis)
    quantities.push_back({std::string(range_names[axis]), Quantity::Kind::axis, axis});
  std::vector<std::size_t> fields(signature.parameters.size());
  for (std::uint32_t i = 0; i < parameters.size(); ++i) {
    const FlatParameter& parameter = parameters[i];
    const bool is_unnamed = parameter.name.empty() || contains(range_names, parameter.name) ||
                            parameter.name == "addresses";
    const std::string name = is_unnamed ? fmt::format("#{}", i + 1) : parameter.name;
    if (parameter.kind == Parameter::Kind::buffer)
      quantities.push_back({.name = name,
                            .kind = Quantity::Kind::buffer,
                            .index = i,
                            .has_addresses = has_addresses});
    if (parameter.is_one_number() &&
        (parameter.place.holder < 0 || ++fields[parameter.place.holder] <= most_fields))
      quantities.push_back(
          {name, Quantity::Kind::number, i, parameter.type.scalar, parameter.shares_uses});
  }
  quantities.push_back({"addresses", Quantity::Kind::addresses});
  return quantities;
}

bool Clause::holds_for(Number value, Number other_value) const {
  const auto whole = [&] { return static_cast<std::uint64_t>(std::abs(value)); };
  switch (relation) {
    case Relation::equal:
      return value == operand;
    case Relation::at_most:
      return value <= operand;
    case Relation::at_least:
      return value >= operand;
    case Relation::multiple_of:
      return !std::isnan(value) && whole() % static_cast<std::uint64_t>(operand) == 0;
    case Relation::power_of_two:
      return value > 0 && std::has_single_bit(whole());
    case Relation::below_other:
      return value < other_value;
    case Relation::is_apart:
      return !(value > 0);
    case Relation::overlaps_only_at:
      return std::isnan(value) || value == operand;
    case Relation::is_given:
      return value != -1;
    case Relation::is_null:
      return !(value >= 0);
    default:
      return value == other_value;
  }
}

std::string Clause::text(const std::vector<Quantity>& quantities) const {
  constexpr std::string_view forms[] = {"{0} == {1}",
                                        "{0} <= {1}",
                                        "{0} >= {1}",
                                        "{0} % {1} == 0",
                                        "{0} is a power of 2",
                                        "{0} == {2}",
                                        "{0} < {2}",
                                        "{0} is {2}",
                                        "{0} is no other argument",
                                        "{0} starts {1} bytes after what it overlaps",
                                        "{0} is not null",
                                        "{0} is null"};
  const Quantity& quantity = quantities[subject];
  const std::string number = is_floating(quantity.scalar)
                                 ? fmt::format("{}", static_cast<double>(operand))
                                 : fmt::format("{:.0f}", operand);
  return fmt::format(fmt::runtime(forms[static_cast<std::size_t>(relation)]), quantity.name, number,
                     quantities[other].name);
}

std::optional<Clause> Clause::parse(const std::string& text,
                                    const std::vector<Quantity>& quantities) {
  const std::vector<std::string> words = split(text, ' ');
  if (words.size() < 3) return std::nullopt;
  const auto place_of = [&](const std::string& name) {
    return static_cast<std::size_t>(std::ranges::find(quantities, name, &Quantity::name) -
                                    quantities.begin());
  };
  Clause clause{.subject = place_of(words[0]),
                .operand = number_of(words[2]).value_or(0),
                .other = place_of(words.back()) % quantities.size()};
  if (clause.subject == quantities.size()) return std::nullopt;
  const Scalar scalar = quantities[clause.subject].scalar;
  if (is_floating(scalar)) clause.operand = static_cast<double>(clause.operand);
  // It is the clause that would be written so.
  for (int relation = 0; relation <= static_cast<int>(Relation::is_null); ++relation) {
    clause.relation = static_cast<Relation>(relation);
    const bool is_sound =
        clause.relation != Relation::multiple_of ||
        (!is_floating(scalar) && clause.operand >= 1 && clause.operand < INT64_MAX);
    const bool is_of_buffer = clause.relation >= Relation::is_other;
    if (is_sound && is_of_buffer == (quantities[clause.subject].kind == Quantity::Kind::buffer) &&
        clause.text(quantities) == text)
      return clause;
  }
  return std::nullopt;
}

bool excludes(const std::vector<std::string>& scope, const std::vector<Quantity>& quantities,
              const Values& launch) {
  return std::ranges::any_of(scope, [&](const std::string& text) {
    const std::optional<Clause> clause = Clause::parse(text, quantities);
    if (!clause) return false;
    bool is_known = true;
    const bool holds = clause->holds(quantities, [&](const Quantity& quantity) {
      const Number value = quantity.in(launch);
      is_known = is_known && !std::isnan(value);
      return value;
    });
    return is_known && !holds;
  });
}

std::optional<std::uint64_t> Clauses::add(const std::vector<std::string>& scope) {
  std::uint64_t set = 0;
  for (const std::string& text : scope) {
    const std::optional<Clause> clause = Clause::parse(text, quantities);
    if (!clause || (all.size() == 64 && !contains(all, *clause))) return std::nullopt;
    add_once(all, *clause);
    set |= std::uint64_t{1} << (std::ranges::find(all, *clause) - all.begin());
  }
  return set;
}

}  // namespace ktune::detail
