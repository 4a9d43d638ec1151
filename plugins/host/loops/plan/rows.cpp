#include "plugins/host/loops/plan/rows.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// One letter for each index's x, and for a cast to a type of at least 32 bits. Parentheses around
/// a letter or a product go.
Code abbreviated(const Code& code) {
  Code brief;
  for (std::size_t at = 0; at < code.size(); ++at) {
    brief.tokens.push_back(code.tokens[at]);
    if (code[at + 1] == "." && code.is(at, {"threadIdx", "blockIdx", "blockDim"})) {
      const char* letter = code[at] == "threadIdx" ? "@t" : code[at] == "blockIdx" ? "@b" : "@d";
      brief.tokens.back().text = code[at + 2] == "x" ? letter : "@other";
      at += 2;
    } else if (code[at] == ")") {
      const std::size_t open = brief.opener(brief.size() - 1);
      const Code inner = brief.inside(open);
      const bool is_wide = inner.without({"int", "unsigned", "long", "size_t"}).empty();
      const bool is_operand = is_among(inner.text(), {"@t", "@b", "@d", "@b * @d", "@d * @b"});
      if (brief.is_word(open - 1) || brief[open - 1] == ">") continue;
      if (is_wide && !inner.empty()) {
        brief.tokens.resize(open);
        brief.tokens.push_back({"@cast"});
      } else if (is_operand) {
        brief.tokens.pop_back();
        brief.tokens.erase(brief.tokens.begin() + static_cast<long>(open));
      }
    }
  }
  return brief;
}

}  // namespace

bool sees_only_grid_x(const Code& code) {
  const Code brief = abbreviated(code);
  for (std::size_t at = 0; at < brief.size(); ++at) {
    if (brief.is(at, {"threadIdx", "blockIdx"})) return false;
    if (!brief.is(at, {"@t", "@b", "@d"})) continue;
    const std::string sum = brief.slice(at, at + 5).text();
    const bool is_cast = brief[at - 1] == "@cast";
    const bool product_first = is_among(sum, {"@b * @d + @t", "@d * @b + @t"});
    const bool product_last = is_among(sum, {"@t + @b * @d", "@t + @d * @b"});
    if ((product_first || (product_last && !is_cast)) &&
        brief.is(at - (is_cast ? 2 : 1), {"=", "(", "[", ",", "return"}) &&
        !brief.is(at + 5, {"*", "/", "%"})) {
      at += 4;
    } else if (brief[at] != "@d") {
      return false;
    }
  }
  return true;
}

}  // namespace ktune::plugin::host::loops
