#include <algorithm>
#include <map>
#include <set>

#include "core/work/expression/arithmetic.hpp"
#include "core/work/expression/syntax.hpp"

namespace ktune::detail::expr {
namespace {

using Kind = Node::Kind;

class Resolver {
 public:
  explicit Resolver(Syntax& syntax) : syntax_(syntax) {}

  void visit(Node& node) {
    if (node.kind == Kind::name) {
      bind(node);
    } else if (node.kind == Kind::comprehension || node.kind == Kind::generator) {
      visit_comprehension(node);
    } else {
      for (Node& child : node.children) visit(child);
      fold(node);
    }
  }

 private:
  void bind(Node& node) {
    for (const auto& frame : frames_) {
      if (const auto local = frame.find(node.token); local != frame.end()) {
        node.kind = Kind::local;
        node.slot = local->second;
        return;
      }
    }
    if (seen_.insert(node.token).second) syntax_.names.emplace_back(node.token);
  }

  /// As in Python, the loop variables are visible everywhere but in the first loop's sequence.
  void visit_comprehension(Node& node) {
    Node& first_loop = node.children[1];
    visit(first_loop);
    frames_.emplace_front();
    for (Node& clause : node.children) {
      if (clause.kind == Kind::loop) declare(clause.children[0]);
    }
    for (Node& child : node.children) {
      if (&child != &first_loop) visit(child);
    }
    frames_.pop_front();
  }

  void declare(Node& target) {
    for (Node& part : target.children) declare(part);
    if (target.kind != Kind::local) return;
    const auto [local, is_new] =
        frames_.front().emplace(target.token, static_cast<std::uint32_t>(syntax_.slots));
    if (is_new) ++syntax_.slots;
    target.slot = local->second;
  }

  void fold(Node& node) {
    const auto is_constant = [](const Node& child) { return child.kind == Kind::constant; };
    if (!std::ranges::all_of(node.children, is_constant)) return;
    if (node.kind == Kind::list || node.kind == Kind::tuple) {
      auto& items = syntax_.lists.emplace_back();
      for (const Node& child : node.children) items.push_back(child.constant);
      node.constant =
          make_sequence(node.kind == Kind::list ? Datum::Kind::list : Datum::Kind::tuple, items);
    } else if (node.kind == Kind::sign && node.token == "-" &&
               node.children[0].constant.is_number()) {
      node.constant = apply_sign('-', node.children[0].constant);
    } else {
      return;
    }
    node.kind = Kind::constant;
    node.children.clear();
  }

  Syntax& syntax_;
  std::deque<std::map<std::string_view, std::uint32_t>> frames_;  ///< Innermost first.
  std::set<std::string_view> seen_;
};

}  // namespace

void resolve(Syntax& syntax) { Resolver(syntax).visit(syntax.root); }

}  // namespace ktune::detail::expr
