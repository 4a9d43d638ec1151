// The part of Outline that follows calls.
#include <algorithm>

#include "plugins/host/loops/read/declarations.hpp"
#include "plugins/host/loops/read/outline.hpp"

namespace ktune::plugin::host::loops {

bool is_pure_built_in(std::string_view name) {
  if (name.ends_with('f')) name.remove_suffix(1);
  return is_among(
      name, {"min", "max", "umin", "umax", "abs", "fabs", "fmin", "fmax", "sqrt", "ceil", "floor",
             "log2", "__mul24", "__umul24", "__popc", "__clz", "__ffs"});
}

bool is_wait(std::string_view name) {
  if (name.ends_with("_sync")) name.remove_suffix(5);
  return name.starts_with("__syncthreads") || name.starts_with("__shfl") ||
         is_among(name, {"__syncwarp", "__ballot", "__any", "__all", "__uni", "__activemask",
                         "__ktune_converge", "__ktune_converged"});
}

bool has_any(const Names& names, Choices choices) {
  return std::ranges::any_of(choices, [&](std::string_view name) { return names.contains(name); });
}

bool has_wait(const Names& names) { return std::ranges::any_of(names, is_wait); }

bool reads_index(const Names& names) {
  return has_any(names, {"threadIdx", "__assert_fail", "__lane_id"});
}

Names Outline::reach(const Code& code) const {
  Names names;
  for (std::vector<const Code*> pending{&code}; !pending.empty();) {
    const Code& current = *pending.back();
    pending.pop_back();
    for (std::size_t at = 0; at < current.size(); ++at) {
      if (!current.is_word(at) || !names.emplace(current[at]).second) continue;
      for (auto [found, end] = functions_.equal_range(current[at]); found != end; ++found) {
        const Definition& function = found->second;
        pending.insert(pending.end(),
                       {&function.body, &function.parameters, &function.template_parameters});
      }
    }
  }
  return names;
}

std::vector<const Definition*> Outline::definitions(const Names& names) const {
  std::vector<const Definition*> found;
  for (const auto& [name, function] : functions_) {
    if (names.contains(name)) found.push_back(&function);
  }
  return found;
}

Names Outline::reach_by_address(const Names& names) const {
  Code taken;
  for (const Definition* function : definitions(names)) {
    const Code code = function->parameters + function->body;
    for (std::size_t at = 0; at < code.size(); ++at) {
      if (code[at] == function->name || !functions_.contains(code[at])) continue;
      if (code[code.after_angles(at + 1)] != "(") taken.tokens.push_back(code.tokens[at]);
    }
  }
  return reach(taken);
}

bool Outline::is_pure(std::string_view name, int depth) const {
  constexpr int deepest = 4;
  const auto has_pure_body = [&](const auto& entry) {
    const Definition& function = entry.second;
    const Code& body = function.body;
    if (function.parameters.mentions({"*", "&", "&&", "[", "="}) ||
        body.mentions({"threadIdx", "[", "->", "static", "thread_local", "throw", "new", "asm"})) {
      return false;
    }
    for (std::size_t at = 0; at < body.size(); ++at) {
      if (is_mutable(body[at])) return false;
      const bool follows_cast =
          body[at - 1] == ")" && sort_of(body.inside(body.opener(at - 1))) != Sort::unknown;
      const bool is_unary = !body.ends_operand(at - 1) || body[at - 1] == "return" || follows_cast;
      if (body[at] == "*" && is_unary) return false;
      const bool calls =
          body.is_word(at) && body[body.after_angles(at + 1)] == "(" &&
          !is_type_keyword(body[at]) && !is_type(body[at]) &&
          !body.is(at, {"if", "constexpr", "while", "for", "return", "sizeof", "static_cast"});
      if (calls && !is_pure(body[at], depth + 1)) return false;
    }
    return true;
  };
  if (is_pure_built_in(name)) return true;
  const auto [begin, end] = functions_.equal_range(name);
  return begin != end && depth < deepest && !specialised_.contains(name) &&
         std::all_of(begin, end, has_pure_body);
}

}  // namespace ktune::plugin::host::loops
