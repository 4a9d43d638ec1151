#pragma once

#include <optional>

#include "core/work/expression/expression.hpp"
#include "core/work/expression/syntax.hpp"
#include "core/work/expression/workspace.hpp"

namespace ktune::detail::expr {

/// One evaluation of a tree. Its results are valid as long as it is.
class Evaluator {
 public:
  explicit Evaluator(const Scope& scope) : scope_(scope) {}

  /// Throws Fault.
  Datum run(const Syntax& syntax);

  Workspace& workspace() { return workspace_; }
  /// Where in the text the operation that threw is, or null if `run` has returned.
  const char* at() const { return at_; }

 private:
  /// What a comprehension has produced so far.
  struct Harvest {
    std::vector<Datum> items;
    std::optional<bool> stops_at;
    bool stopped = false;
  };

  Datum value(const Node& node);
  Datum compound(const Node& node);
  Datum look_up(const Node& node) const;
  Datum chain(const Node& node);
  Datum comparison(const Node& node);
  Datum first_with_truth(const Node& node, bool truth);
  std::span<const Datum> values(const Node& node);
  Datum call(const Node& node);
  Datum comprehension(const Node& node, std::optional<bool> stops_at);
  void run_clause(const Node& node, std::size_t index, Harvest& harvest);
  void assign(const Node& target, Datum item);

  const Scope& scope_;
  const char* at_ = nullptr;
  std::span<Datum> locals_;
  Workspace workspace_;
};

}  // namespace ktune::detail::expr
