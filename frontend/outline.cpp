#include "frontend/outline.hpp"

#include <clang/Basic/LangOptions.h>
#include <clang/Basic/Version.h>
#include <clang/Lex/Lexer.h>

#include "base/text.hpp"

namespace ktune::detail::frontend {

std::vector<Token> tokens_of(const std::string& text) {
  static const clang::LangOptions& language = *[] {
    auto* options = new clang::LangOptions;
    options->CPlusPlus = options->CPlusPlus11 = options->CPlusPlus14 = 1;
    options->LineComment = options->Digraphs = 1;
#if CLANG_VERSION_MAJOR >= 19
    options->RawStringLiterals = 1;
#endif
    return options;
  }();
  clang::Lexer lexer({}, language, text.data(), text.data(), text.data() + text.size());
  std::vector<Token> tokens;
  for (clang::Token token; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    const auto end = static_cast<std::size_t>(lexer.getBufferLocation() - text.data());
    const std::size_t begin = end - token.getLength();
    std::string spelling = text.substr(begin, end - begin);
    if (token.needsCleaning()) spelling = replace_all(std::move(spelling), "\\\n", "");
    tokens.push_back({std::move(spelling), begin, end, token.is(clang::tok::raw_identifier),
                      token.isAtStartOfLine(), token.is(clang::tok::hash)});
  }
  return tokens;
}

bool Outline::Directive::is_about(std::string_view name) const {
  return (keyword == "define" || keyword == "undef") && !operands.empty() &&
         operands[0].text == name;
}

std::string Outline::Directive::header() const {
  std::string name;
  for (const Token& token : operands) name += token.text;
  const bool is_literal = name.size() > 2 && (name.front() == '"' || name.front() == '<');
  return is_include() && is_literal ? name.substr(1, name.size() - 2) : "";
}

Outline::Outline(const std::string& text) : code_begin(text.size()) {
  const std::vector<Token> tokens = tokens_of(text);
  std::vector<Words> open;  // What each #if around tests, with its #elif so far.
  bool in_typedef = false;
  for (std::size_t at = 0; at < tokens.size();) {
    if (!tokens[at].is_hash || !tokens[at].starts_line) {
      code_begin = std::min(code_begin, tokens[at].begin);
      if (tokens[at].is_word) words.insert(tokens[at].text);
      if (in_typedef && tokens[at].text == ";") typedefs.insert(tokens[at - 1].text);
      in_typedef = tokens[at].text == "typedef" ||
                   (in_typedef && tokens[at].text != ";" && tokens[at].text != "{");
      ++at;
      continue;
    }
    Directive directive{.begin = tokens[at].begin, .end = tokens[at].end};
    for (++at; at < tokens.size() && !tokens[at].starts_line; ++at) {
      directive.end = tokens[at].end;
      if (directive.keyword.empty()) {
        directive.keyword = tokens[at].text;
      } else {
        directive.operands.push_back(tokens[at]);
      }
    }
    if (directive.keyword.starts_with("if")) open.emplace_back();
    if (directive.keyword == "endif" && !open.empty()) open.pop_back();
    for (const Token& token : directive.operands) {
      if (!token.is_word || !directive.header().empty()) continue;
      words.insert(token.text);
      if (!directive.is_condition() || open.empty()) continue;
      tested.insert(token.text);
      open.back().insert(token.text);
    }
    directive.depth = open.size();
    directive.is_guarded =
        !directive.operands.empty() && std::ranges::any_of(open, [&](const Words& names) {
          return names.contains(directive.operands[0].text);
        });
    directives.push_back(std::move(directive));
  }
}

bool Outline::sets(std::string_view name) const {
  return std::ranges::any_of(directives, [&](const Directive& each) { return each.sets(name); });
}

}  // namespace ktune::detail::frontend
