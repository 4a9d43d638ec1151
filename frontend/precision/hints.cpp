#include "frontend/precision/hints.hpp"

#include <cmath>
#include <span>

#include "base/text.hpp"
#include "frontend/precision/format.hpp"

namespace ktune::detail::frontend {
namespace {

// clang-format off
/// A pun or a size in bytes needs one of these, or else a cast to a pointer or reference.
constexpr std::string_view words_of_puns[] = {
    "union", "reinterpret_cast", "bit_cast", "memcpy", "memmove", "memset", "alloc", "__builtin_astype"};
// clang-format on

/// Whether a #define gives a name the meaning that it has anyway, for a compiler that lacks it.
bool is_usual_meaning(const std::string& name, std::span<const Token> body, bool is_conditional,
                      const Spelling& spelling) {
  const std::optional<std::string> standard = standard_constant(name);
  if (!standard) return is_conditional || !spelling.always_double(name);
  if (body.size() == 3 && body[0].text == "(") body = body.subspan(1, 1);
  const std::optional<double> usual = double_literal(*standard);
  const std::optional<double> given =
      body.size() == 1 ? double_literal(body[0].text) : std::nullopt;
  if (!usual || !given) return is_conditional || name.starts_with("DBL_");
  return std::abs(*given / *usual - 1) < 1e-3;
}

/// Whether a * or & ends a type that has no name after it, as in a cast. C needs no cast from
/// void*.
bool may_convert_pointer(const std::vector<Token>& tokens, std::size_t at) {
  if (at > 0 && tokens[at - 1].text == "void") return true;
  const auto is_qualifier = [](const std::string& word) {
    return word == "const" || word == "volatile" || word.find("restrict") != word.npos;
  };
  for (++at; at < tokens.size() && is_qualifier(tokens[at].text);) ++at;
  return at == tokens.size() || tokens[at].starts_line ||
         contains(std::array{")", ">", ">>", ";", ","}, tokens[at].text);
}

class HintReader {
 public:
  explicit HintReader(const Spelling& spelling) : spelling_(spelling) {}

  void read(const std::string& text) {
    const std::vector<Token> tokens = tokens_of(text);
    has_words_ = false;
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      const std::string_view next =
          at + 1 < tokens.size() ? tokens[at + 1].text : std::string_view();
      in_typedef_ = tokens[at].text == "typedef" || (in_typedef_ && tokens[at].text != ";");
      if (tokens[at].is_word) {
        read_word(tokens[at].text, at == 0 ? nullptr : &tokens[at - 1], next);
      } else if (tokens[at].text == "*" || tokens[at].text == "&") {
        review_if(changes() && (in_typedef_ || may_convert_pointer(tokens, at)));
      } else {
        read_number(tokens[at].text);
      }
    }
    if (has_words_) read_macros(Outline(text));
  }

  void read_macro(const std::string& name, std::span<const Token> body, bool is_conditional) {
    if (spelling_.word(name) && !is_usual_meaning(name, body, is_conditional, spelling_))
      hints_.own_macros.insert(name);
  }

  Hints finish() {
    if (has_enumerations_) hints_.perhaps_declared.merge(listed_);
    hints_.needs_review = hints_.needs_review || !hints_.perhaps_declared.empty();
    return std::move(hints_);
  }

 private:
  bool changes() const { return spelling_.precision() != Precision::double_; }
  bool narrows() const { return changes() && spelling_.precision() != Precision::long_double; }
  void review_if(bool is_needed) { hints_.needs_review = hints_.needs_review || is_needed; }

  void read_macros(const Outline& outline) {
    const bool tests_precision = std::ranges::any_of(outline.tested, [](const std::string& name) {
      return name.starts_with("KTUNE_PRECISION");
    });
    for (const Outline::Directive& directive : outline.directives) {
      if (directive.keyword != "define" || directive.operands.empty()) continue;
      read_macro(directive.operands[0].text, std::span(directive.operands).subspan(1),
                 directive.is_guarded || (tests_precision && directive.depth > 0));
    }
  }

  void read_word(const std::string& word, const Token* previous, std::string_view next) {
    has_enumerations_ = has_enumerations_ || word == "enum";
    review_if(changes() && (is_bit_intrinsic(word) || word.starts_with("as_") ||
                            (!narrows() && is_rounding_intrinsic(word)) ||
                            std::ranges::any_of(words_of_puns, [&](std::string_view ending) {
                              return word.ends_with(ending);
                            })));
    if (word == "double" || !spelling_.word(word)) return;
    has_words_ = true;
    hints_.words.insert(word);
    review_if(narrows() && spelling_.always_double(word));

    const std::string_view before = previous == nullptr ? "" : std::string_view(previous->text);
    const bool follows_type =
        previous != nullptr && previous->is_word &&
        !contains(std::array{"return", "define", "undef", "ifdef", "ifndef", "defined"}, before);
    const bool is_type = !standard_constant(word) && next != "(";
    const bool ends_declarator = contains(std::array{";", ",", ")", "(", "{", "[", ":"}, next);
    if (next == "=" || (follows_type && ends_declarator) ||
        (is_type && ends_declarator && (before == "*" || before == "&" || before == ",")) ||
        (before == "*" && next == "(" && spelling_.always_double(word)))
      hints_.perhaps_declared.insert(word);
    if (before == "{" || before == ",") listed_.insert(word);
  }

  void read_number(const std::string& text) {
    if (const std::optional<double> value = narrows() ? double_literal(text) : std::nullopt) {
      review_if(NarrowFormat(spelling_.precision()).is_extreme(*value));
    } else if (spelling_.precision() == Precision::half) {
      // An integer may be too large.
      review_if(text == "<<" || (is_digit(text.front()) && text.size() >= 5));
    }
  }

  const Spelling& spelling_;
  Hints hints_;
  Words listed_;            ///< They stand where an enumerator could.
  bool has_words_ = false;  ///< The text that is being read has convertible ones.
  bool has_enumerations_ = false;
  bool in_typedef_ = false;
};

}  // namespace

Hints hints_of(const InspectRequest& request, const Spelling& spelling) {
  HintReader reader(spelling);
  reader.read(request.unit.source);
  for (const UnitFile& header : request.unit.headers) reader.read(header.text);
  for (const Macro& macro : request.macros) {
    reader.read(macro.value);
    if (!macro.is_asked) reader.read_macro(macro.name, tokens_of(macro.value), false);
  }
  for (const std::string& instance : request.instances) reader.read(instance);
  return reader.finish();
}

}  // namespace ktune::detail::frontend
