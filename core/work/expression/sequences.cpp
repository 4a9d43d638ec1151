#include "core/work/expression/sequences.hpp"

#include <algorithm>

#include "core/work/expression/arithmetic.hpp"

namespace ktune::detail::expr {
namespace {

Datum characters(std::string_view text, Workspace& workspace) {
  const auto items = workspace.allocate(text.size());
  std::size_t count = 0;
  while (!text.empty()) {
    std::size_t bytes = 1;
    while (bytes < text.size() && (text[bytes] & 0xC0) == 0x80) ++bytes;  // UTF-8's later bytes.
    items[count++] = make_text(text.substr(0, bytes));
    text.remove_prefix(bytes);
  }
  return make_sequence(Datum::Kind::list, items.first(count));
}

/// `first` and then `second`, `times` over. Both are texts, lists or tuples.
Datum concatenate(Datum first, Datum second, std::int64_t times, Workspace& workspace) {
  const auto repeats = static_cast<std::size_t>(std::clamp<std::int64_t>(times, 0, max_items + 1));
  const std::size_t size = (std::size_t{first.size} + second.size) * repeats;
  const auto fill = [](auto room, auto head, auto tail) {
    for (auto next = room.begin(); next != room.end();) {
      next = std::ranges::copy(tail, std::ranges::copy(head, next).out).out;
    }
    return room;
  };
  if (first.has_items()) {
    return make_sequence(first.kind, fill(workspace.allocate(size), first.items(), second.items()));
  }
  return make_text({fill(workspace.allocate_text(size), first.text(), second.text()).data(), size});
}

Datum item_at(Datum container, Datum index, Workspace& workspace) {
  const Sequence items(container, workspace);
  if (!index.is_whole()) throw Fault(fmt::format("an index must be an int, not {}", index.type()));
  const auto size = static_cast<std::int64_t>(items.size());
  if (index.whole < -size || index.whole >= size) {
    throw Fault(fmt::format("index {} is out of range for {} items", index.whole, size));
  }
  return items[index.whole < 0 ? index.whole + size : index.whole];
}

bool same_range(Datum left, Datum right) {
  const std::int64_t length = left.data[2].whole;
  return length == right.data[2].whole &&
         (length < 1 || left.data[0].whole == right.data[0].whole) &&
         (length < 2 || left.data[1].whole == right.data[1].whole);
}

bool equal_in_general(Datum left, Datum right, Workspace& workspace, int depth);

inline bool equal(Datum left, Datum right, Workspace& workspace, int depth = 0) {
  workspace.spend(1);
  if (left.is_whole() && right.is_whole()) return left.whole == right.whole;
  return equal_in_general(left, right, workspace, depth);
}

bool equal_in_general(Datum left, Datum right, Workspace& workspace, int depth) {
  if (left.is_number() && right.is_number()) return std::is_eq(compare_numbers(left, right));
  if (left.kind != right.kind || left.size != right.size) return false;
  if (left.kind == Datum::Kind::range) return same_range(left, right);
  if (left.kind == Datum::Kind::text) {
    workspace.spend(left.size / sizeof(Datum));
    return left.text() == right.text();
  }
  // Loop variables can nest lists more deeply than the text does.
  if (depth > max_nesting) throw Fault("lists are nested too deeply to compare");
  return std::ranges::equal(left.items(), right.items(),
                            [&](Datum a, Datum b) { return equal(a, b, workspace, depth + 1); });
}

std::partial_ordering order_in_general(Datum left, Datum right, Workspace& workspace) {
  while (left.has_items() && left.kind == right.kind) {
    const auto [a, b] = std::ranges::mismatch(
        left.items(), right.items(), [&](Datum x, Datum y) { return equal(x, y, workspace); });
    if (a == left.items().end() || b == right.items().end()) return left.size <=> right.size;
    left = *a;
    right = *b;
  }
  if (left.is_number() && right.is_number()) return compare_numbers(left, right);
  if (left.kind != Datum::Kind::text || right.kind != Datum::Kind::text) {
    throw Fault(fmt::format("cannot order {} and {}", left.type(), right.type()));
  }
  workspace.spend(std::min(left.size, right.size) / sizeof(Datum));
  return left.text() <=> right.text();
}

inline std::partial_ordering order(Datum left, Datum right, Workspace& workspace) {
  if (left.is_whole() && right.is_whole()) return left.whole <=> right.whole;
  return order_in_general(left, right, workspace);
}

bool in_range(Datum item, Datum range) {
  if (item.kind == Datum::Kind::real && item.real >= -0x1p63 && item.real < 0x1p63) {
    const Datum whole = make_integer(truncate(item.real));
    if (whole.number() == item.real) item = whole;
  }
  if (!item.is_whole()) return false;
  const Wide offset = Wide{item.whole} - range.data[0].whole;
  const std::int64_t step = range.data[1].whole;
  return offset % step == 0 && offset / step >= 0 && offset / step < range.data[2].whole;
}

bool contains(Datum container, Datum item, Workspace& workspace) {
  if (container.has_items()) {
    return std::ranges::any_of(container.items(),
                               [&](Datum other) { return equal(item, other, workspace); });
  }
  if (container.kind == Datum::Kind::range) return in_range(item, container);
  if (container.kind != Datum::Kind::text || item.kind != Datum::Kind::text) {
    throw Fault(fmt::format("cannot look for {} in {}", item.type(), container.type()));
  }
  workspace.spend(container.size * (item.size / sizeof(Datum) + 1));
  return container.text().find(item.text()) != std::string_view::npos;
}

}  // namespace

Sequence::Sequence(Datum value, Workspace& workspace) : value_(value) {
  if (value.is_number()) throw Fault(fmt::format("expected a sequence but got {}", value.type()));
  if (value.kind == Datum::Kind::text) value_ = characters(value.text(), workspace);
  size_ = value_.kind == Datum::Kind::range ? static_cast<std::size_t>(value_.data[2].whole)
                                            : value_.size;
}

Datum Sequence::operator[](std::size_t index) const {
  if (value_.kind != Datum::Kind::range) return value_.data[index];
  return make_integer(narrow(value_.data[0].whole + Wide{index} * value_.data[1].whole));
}

std::span<Datum> Sequence::copy(Workspace& workspace) const {
  const auto items = workspace.allocate(size_);
  for (std::size_t i = 0; i < size_; ++i) items[i] = (*this)[i];
  return items;
}

Datum make_range(std::int64_t start, std::int64_t stop, std::int64_t step, Workspace& workspace) {
  if (step == 0) throw Fault("the step of a range must not be zero");
  const Wide length = (Wide{stop} - start + step - (step > 0 ? 1 : -1)) / step;
  const auto fields = workspace.allocate(3);
  fields[0] = make_integer(start);
  fields[1] = make_integer(step);
  fields[2] = make_integer(length > 0 ? narrow(length) : 0);
  return make_sequence(Datum::Kind::range, fields);
}

Datum combine(Operator op, std::string_view symbol, Datum left, Datum right, Workspace& workspace) {
  if (op == Operator::index) return item_at(left, right, workspace);
  if (left.is_number() && right.is_number()) return calculate(op, left, right);
  const auto stored = [](Datum value) {
    return value.has_items() || value.kind == Datum::Kind::text;
  };
  if (op == Operator::add && stored(left) && left.kind == right.kind) {
    return concatenate(left, right, 1, workspace);
  }
  if (op == Operator::multiply) {
    const auto [items, times] = left.is_whole() ? std::pair(right, left) : std::pair(left, right);
    Datum nothing = items;
    nothing.size = 0;
    if (stored(items) && times.is_whole())
      return concatenate(items, nothing, times.whole, workspace);
  }
  throw Fault(fmt::format("cannot apply {} to {} and {}", symbol, left.type(), right.type()));
}

bool compare(Operator op, Datum left, Datum right, Workspace& workspace) {
  switch (op) {
    case Operator::equal:
      return equal(left, right, workspace);
    case Operator::not_equal:
      return !equal(left, right, workspace);
    case Operator::in:
      return contains(right, left, workspace);
    case Operator::not_in:
      return !contains(right, left, workspace);
    case Operator::less:
      return std::is_lt(order(left, right, workspace));
    case Operator::less_equal:
      return std::is_lteq(order(left, right, workspace));
    case Operator::greater:
      return std::is_gt(order(left, right, workspace));
    default:
      return std::is_gteq(order(left, right, workspace));
  }
}

}  // namespace ktune::detail::expr
