#include "core/work/expression/builtins.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "core/work/expression/arithmetic.hpp"
#include "core/work/expression/lexer.hpp"
#include "core/work/expression/sequences.hpp"

namespace ktune::detail::expr {
namespace {

using Arguments = std::span<const Datum>;

Datum number(Datum value) {
  if (!value.is_number()) throw Fault(fmt::format("expected a number but got {}", value.type()));
  return value;
}

std::int64_t whole(Datum value) {
  if (!value.is_whole()) throw Fault(fmt::format("expected an int but got {}", value.type()));
  return value.whole;
}

std::string_view trimmed(Datum value, Workspace& workspace) {
  workspace.spend(value.size);
  return trim(value.text());
}

/// The items of a sequence that is about to be read to its end.
Sequence walk(Datum value, Workspace& workspace) {
  const Sequence items(value, workspace);
  workspace.spend(items.size());
  return items;
}

template <Operator Better>
Datum extreme(Arguments arguments, Workspace& workspace) {
  const Sequence items =
      walk(arguments.size() == 1 ? arguments[0] : make_sequence(Datum::Kind::list, arguments),
           workspace);
  if (items.size() == 0) throw Fault("an empty sequence has no min or max");
  Datum best = items[0];
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (compare(Better, items[i], best, workspace)) best = items[i];
  }
  return best;
}

Datum absolute(Arguments arguments, Workspace& /*workspace*/) {
  const Datum value = number(arguments[0]);
  return value.is_whole() ? apply_sign(value.whole < 0 ? '-' : '+', value)
                          : make_real(std::abs(value.real));
}

Datum length(Arguments arguments, Workspace& workspace) {
  return make_integer(static_cast<std::int64_t>(Sequence(arguments[0], workspace).size()));
}

Datum sum(Arguments arguments, Workspace& workspace) {
  Datum total = arguments.size() > 1 ? arguments[1] : make_integer(0);
  if (total.kind == Datum::Kind::text) throw Fault("cannot sum strings");
  const Sequence items = walk(arguments[0], workspace);
  for (std::size_t i = 0; i < items.size(); ++i) {
    total = combine(Operator::add, "+", total, items[i], workspace);
  }
  return total;
}

template <class Rounding>
Datum rounded(Datum value, Rounding rounding) {
  return make_integer(number(value).is_whole() ? value.whole : truncate(rounding(value.real)));
}

Datum to_int(Arguments arguments, Workspace& workspace) {
  const Datum value = arguments.empty() ? make_integer(0) : arguments[0];
  if (value.kind != Datum::Kind::text) return rounded(value, [](double x) { return x; });
  if (const auto read = read_integer(trimmed(value, workspace), 10)) return make_integer(*read);
  throw Fault(fmt::format("\"{}\" is not an int", value.text()));
}

Datum to_float(Arguments arguments, Workspace& workspace) {
  const Datum value = arguments.empty() ? make_integer(0) : arguments[0];
  if (value.kind != Datum::Kind::text) return make_real(number(value).number());
  if (const auto read = read_real(trimmed(value, workspace))) return make_real(*read);
  throw Fault(fmt::format("\"{}\" is not a float", value.text()));
}

Datum to_bool(Arguments arguments, Workspace& /*workspace*/) {
  return make_boolean(!arguments.empty() && arguments[0].truth());
}

Datum to_list(Arguments arguments, Workspace& workspace) {
  if (arguments.empty()) return make_sequence(Datum::Kind::list, {});
  return make_sequence(Datum::Kind::list, Sequence(arguments[0], workspace).copy(workspace));
}

Datum nearest(Arguments arguments, Workspace& workspace) {
  if (arguments.size() == 1) {
    return rounded(arguments[0], [](double x) { return x - std::remainder(x, 1.0); });
  }
  workspace.spend(20);  // It prints and reads decimal text.
  return round_to(number(arguments[0]), whole(arguments[1]));
}

Datum power(Arguments arguments, Workspace& workspace) {
  if (arguments.size() == 2) {
    return combine(Operator::power, "pow", arguments[0], arguments[1], workspace);
  }
  workspace.spend(64);
  return make_integer(modular_power(whole(arguments[0]), whole(arguments[1]), whole(arguments[2])));
}

Datum range(Arguments arguments, Workspace& workspace) {
  if (arguments.size() == 1) return make_range(0, whole(arguments[0]), 1, workspace);
  const std::int64_t step = arguments.size() == 3 ? whole(arguments[2]) : 1;
  return make_range(whole(arguments[0]), whole(arguments[1]), step, workspace);
}

Datum sorted(Arguments arguments, Workspace& workspace) {
  const auto items = Sequence(arguments[0], workspace).copy(workspace);
  std::ranges::stable_sort(items, [&](Datum left, Datum right) {
    workspace.spend(1);
    if (compare(Operator::less, left, right, workspace)) return true;
    if (compare(Operator::greater_equal, left, right, workspace)) return false;
    throw Fault("cannot sort nan");
  });
  return make_sequence(Datum::Kind::list, items);
}

/// any() looks for a true item, and all() for a false one.
template <bool Wanted>
Datum find_truth(Arguments arguments, Workspace& workspace) {
  const Sequence items(arguments[0], workspace);
  for (std::size_t i = 0; i < items.size(); ++i) {
    workspace.spend(1);
    if (items[i].truth() == Wanted) return make_boolean(Wanted);
  }
  return make_boolean(!Wanted);
}

Datum round_up(Arguments arguments, Workspace& /*workspace*/) {
  return rounded(arguments[0], [](double x) { return std::ceil(x); });
}

Datum round_down(Arguments arguments, Workspace& /*workspace*/) {
  return rounded(arguments[0], [](double x) { return std::floor(x); });
}

Datum square_root(Arguments arguments, Workspace& /*workspace*/) {
  const double value = number(arguments[0]).number();
  if (value < 0) throw Fault("sqrt needs a number that is not negative");
  return make_real(std::sqrt(value));
}

Datum logarithm(Arguments arguments, Workspace& /*workspace*/) {
  const double value = number(arguments[0]).number();
  if (value <= 0) throw Fault("log2 needs a positive number");
  return make_real(std::log2(value));
}

constexpr Builtin builtins[] = {
    {"abs", absolute, 1, 1},
    {"all", find_truth<false>, 1, 1, true, false},
    {"any", find_truth<true>, 1, 1, true, true},
    {"bool", to_bool, 0, 1},
    {"float", to_float, 0, 1},
    {"int", to_int, 0, 1},
    {"len", length, 1, 1},
    {"list", to_list, 0, 1, true},
    {"max", extreme<Operator::greater>, 1, max_items, true},
    {"min", extreme<Operator::less>, 1, max_items, true},
    {"pow", power, 2, 3},
    {"range", range, 1, 3},
    {"round", nearest, 1, 2},
    {"sorted", sorted, 1, 1, true},
    {"sum", sum, 1, 2, true},
    {"ceil", round_up, 1, 1, false, {}, true},
    {"floor", round_down, 1, 1, false, {}, true},
    {"log2", logarithm, 1, 1, false, {}, true},
    {"sqrt", square_root, 1, 1, false, {}, true},
};

}  // namespace

const Builtin& find_builtin(std::string_view name, bool in_math) {
  std::string known;
  for (const Builtin& builtin : builtins) {
    if (in_math && !builtin.in_math) continue;
    if (builtin.name == name) return builtin;
    known.append(known.empty() ? "" : ", ").append(builtin.name);
  }
  throw Fault(fmt::format("there is no function \"{}{}\" (there are {})", in_math ? "math." : "",
                          name, known),
              name);
}

void check_arguments(const Builtin& builtin, std::size_t count, std::string_view at) {
  const bool few = count < builtin.least_arguments;
  if (!few && count <= builtin.most_arguments) return;
  const std::size_t bound = few ? builtin.least_arguments : builtin.most_arguments;
  throw Fault(fmt::format("{} takes at {} {} argument{} but got {}", builtin.name,
                          few ? "least" : "most", bound, bound == 1 ? "" : "s", count),
              at);
}

}  // namespace ktune::detail::expr
