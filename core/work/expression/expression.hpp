#pragma once

#include <ktune/value.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/work/expression/bounds.hpp"

namespace ktune::detail {

/// Gives an expression the values of its names.
class Scope {
 public:
  virtual ~Scope() = default;
  /// The value, valid until the evaluation ends, or null if the name is unbound.
  virtual const Value* find(std::string_view name) const = 0;
};

/// The values must outlive it.
class ValuesScope : public Scope {
 public:
  explicit ValuesScope(const Values& values) : values_(values) {}
  const Value* find(std::string_view name) const override {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &found->second;
  }

 private:
  const Values& values_;
};

/// A parsed expression in a subset of Python that can do nothing but compute. Immutable.
/// Every failure is an InputError that starts with `place` and quotes the expression.
class Expression {
 public:
  /// `place` says where the text came from: "kernels/ktune.toml:14".
  Expression(std::string text, std::string place);

  const std::string& text() const;
  const std::string& place() const;
  /// The names that a scope must bind, each once. Functions and loop variables are not among them.
  const std::vector<std::string>& names() const;

  /// The value, which must not be a list. Launches call this, so arithmetic, comparisons, logic,
  /// and min, max and the like on numbers allocate nothing.
  Value evaluate(const Scope& scope) const;
  /// The value as a whole number.
  std::int64_t integer(const Scope& scope) const;
  /// Python's truth of the value.
  bool holds(const Scope& scope) const;
  /// False only if it holds for no values within the bounds. Never throws.
  bool may_hold(const BoundsOfName& names) const;
  /// The items of a list, tuple or range, or a single value as a list of one.
  std::vector<Value> list(const Scope& scope) const;

 private:
  struct Parsed;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace ktune::detail
