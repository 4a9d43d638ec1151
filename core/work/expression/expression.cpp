#include "core/work/expression/expression.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ktune/error.hpp>
#include <utility>

#include "core/work/expression/arithmetic.hpp"
#include "core/work/expression/evaluator.hpp"
#include "core/work/expression/sequences.hpp"

namespace ktune::detail {
namespace {

using expr::Datum;
using expr::Fault;

Value to_value(Datum datum) {
  switch (datum.kind) {
    case Datum::Kind::integer:
      return datum.whole;
    case Datum::Kind::boolean:
      return datum.truth();
    case Datum::Kind::real:
      return datum.real;
    case Datum::Kind::text:
      return std::string(datum.text());
    default:
      throw Fault(fmt::format("expected a single value but got a {}", datum.type()));
  }
}

/// All of a short text, or the part of a long one around `offset`.
std::string excerpt(std::string_view text, std::size_t offset) {
  constexpr std::size_t width = 240;
  const auto boundary = [&](std::size_t at) {  // Never inside a UTF-8 character.
    while (at < text.size() && (text[at] & 0xC0) == 0x80) ++at;
    return at;
  };
  const std::size_t begin = offset > width ? boundary(offset - width / 2) : 0;
  const std::size_t end = boundary(begin + width);
  return fmt::format("{}{}{}", begin > 0 ? "..." : "", text.substr(begin, end - begin),
                     end < text.size() ? "..." : "");
}

}  // namespace

struct Expression::Parsed {
  std::string text;
  std::string place;
  expr::Syntax syntax;

  [[noreturn]] void fail(const Fault& fault, const char* at) const {
    if (fault.at() != nullptr) at = fault.at();
    const auto offset = static_cast<std::size_t>(at == nullptr ? 0 : at - text.data());
    throw InputError(fmt::format(
        "{}{}{}, {} \"{}\"", place, place.empty() ? "" : ": ", fault.what(),
        at == nullptr ? "in" : fmt::format("at column {} of", offset + 1), excerpt(text, offset)));
  }

  /// Evaluates, and converts the result while the memory that it points to still exists.
  template <class Convert>
  auto run(const Scope& scope, Convert convert) const {
    expr::Evaluator evaluator(scope);
    try {
      return convert(evaluator.run(syntax), evaluator.workspace());
    } catch (const Fault& fault) {
      fail(fault, evaluator.at());
    }
  }
};

Expression::Expression(std::string text, std::string place) {
  auto parsed = std::make_shared<Parsed>();
  parsed->text = std::move(text);
  parsed->place = std::move(place);
  try {
    expr::parse(parsed->text, parsed->syntax);
    expr::resolve(parsed->syntax);
  } catch (const Fault& fault) {
    parsed->fail(fault, nullptr);
  }
  parsed_ = std::move(parsed);
}

const std::string& Expression::text() const { return parsed_->text; }
const std::string& Expression::place() const { return parsed_->place; }
const std::vector<std::string>& Expression::names() const { return parsed_->syntax.names; }

Value Expression::evaluate(const Scope& scope) const {
  return parsed_->run(scope, [](Datum result, expr::Workspace&) { return to_value(result); });
}

std::int64_t Expression::integer(const Scope& scope) const {
  return parsed_->run(scope, [](Datum result, expr::Workspace&) {
    if (result.is_whole()) return result.whole;
    if (!result.is_number()) {
      throw Fault(fmt::format("expected a whole number but got a {}", result.type()));
    }
    if (result.real != std::trunc(result.real)) {
      throw Fault(fmt::format("{} is not a whole number", result.real));
    }
    return expr::truncate(result.real);
  });
}

bool Expression::holds(const Scope& scope) const {
  return parsed_->run(scope, [](Datum result, expr::Workspace&) { return result.truth(); });
}

bool Expression::may_hold(const BoundsOfName& names) const {
  return expr::may_hold(parsed_->syntax, names);
}

std::vector<Value> Expression::list(const Scope& scope) const {
  return parsed_->run(scope, [](Datum result, expr::Workspace& workspace) {
    if (result.kind <= Datum::Kind::text) return std::vector{to_value(result)};
    const expr::Sequence items(result, workspace);
    expr::check_size(items.size());
    std::vector<Value> values;
    values.reserve(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      // A list can hold one long text many times over, and here each becomes a copy.
      if (items[i].kind == Datum::Kind::text) workspace.spend(items[i].size / sizeof(Datum));
      values.push_back(to_value(items[i]));
    }
    return values;
  });
}

}  // namespace ktune::detail
