#include "core/translate/preprocess/macros.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail::translate {
namespace {

constexpr std::size_t most_macro_tokens = 10'000'000;

Token stringized(TokenSpan tokens) {
  const std::string text = replace_all(replace_all(spell(tokens), "\\", "\\\\"), "\"", "\\\"");
  return {Token::Kind::string, '"' + text + '"'};
}

/// A token without text stands for an empty argument.
void paste(Token& left, const Token& right, const Place& place) {
  const Tokens made = split_tokens(left.text + right.text);
  if (made.size() > 1) {
    fail(place, fmt::format("pasting {} and {} does not give one token", left.text, right.text));
  }
  if (!made.empty()) left = {made[0].kind, made[0].text, {}, 0, 0, false, left.follows_space};
}

}  // namespace

void check_length(const Tokens& tokens, const Place& place) {
  if (tokens.size() >= most_tokens)
    fail(place, fmt::format("the source expands to more than {} tokens", most_tokens));
}

void Macros::define(TokenSpan line, const Place& place) {
  if (line.empty() || line[0].kind != Token::Kind::word) fail(place, "#define needs a name");
  Macro macro;
  std::size_t at = 1;
  if (at < line.size() && line[at] == "(" && !line[at].follows_space) {
    std::vector<std::string>& parameters = macro.parameters.emplace();
    for (++at; at < line.size() && line[at] != ")"; ++at) {
      if (line[at].kind == Token::Kind::word) parameters.push_back(line[at].text);
      if (line[at] != "...") continue;
      macro.is_variadic = true;
      if (line[at - 1].kind != Token::Kind::word) parameters.emplace_back("__VA_ARGS__");
    }
    if (at++ == line.size()) fail(place, "a macro's parameters need a closing parenthesis");
  }
  const TokenSpan body = line.subspan(at);
  if (!body.empty() && (body.front() == "##" || body.back() == "##")) {
    fail(place, "a macro cannot start or end with ##");
  }
  macro.body.assign(body.begin(), body.end());
  macros_[line[0].text] = std::move(macro);
}

void Macros::charge(const Token& token, const Place& place) {
  // Pasting and quoting can double the length of one token again and again.
  charged_ += 1 + token.text.size() / 16;
  if (charged_ > most_macro_tokens)
    fail(place, fmt::format("macros make more than {} tokens", most_macro_tokens));
}

// In `pending`, a token of the kind `end` marks where the expansion of the macro it names ends.
std::optional<Token> Macros::take(Tokens& pending) {
  while (!pending.empty()) {
    Token token = std::move(pending.back());
    pending.pop_back();
    if (token.kind == Token::Kind::end) {
      macros_.at(token.text).is_expanding = false;
      continue;
    }
    const auto macro = macros_.find(token.text);
    token.is_final = token.is_final || (macro != macros_.end() && macro->second.is_expanding);
    return token;
  }
  return std::nullopt;
}

std::optional<std::vector<Tokens>> Macros::take_arguments(const Token& name, const Macro& macro,
                                                          Tokens& pending) {
  if (!macro.parameters) return std::vector<Tokens>();
  const auto next = std::ranges::find_if(pending.rbegin(), pending.rend(), [](const Token& token) {
    return token.kind != Token::Kind::end;
  });
  if (next == pending.rend() || *next != "(") return std::nullopt;
  take(pending);
  const std::size_t wanted = macro.parameters->size();
  std::vector<Tokens> arguments(1);
  for (int depth = 0;;) {
    std::optional<Token> token = take(pending);
    if (!token) fail(name.place, fmt::format("the arguments of the macro {} never end", name.text));
    if (depth_ > 1) charge(*token, name.place);  // An argument's own arguments are copies.
    if (*token == "(") ++depth;
    if (*token == ")" && depth-- == 0) break;
    if (*token == "," && depth == 0 && (!macro.is_variadic || arguments.size() != wanted)) {
      arguments.emplace_back();
    } else {
      arguments.back().push_back(std::move(*token));
    }
  }
  if (macro.is_variadic && arguments.size() + 1 == wanted) arguments.emplace_back();
  if (wanted == 0 && arguments.size() == 1 && arguments[0].empty()) arguments.clear();
  if (arguments.size() != wanted) {
    fail(name.place, fmt::format("the macro {} takes {} arguments, but was given {}", name.text,
                                 wanted, arguments.size()));
  }
  return arguments;
}

Tokens Macros::substitute(const Token& name, const Macro& macro,
                          const std::vector<Tokens>& arguments) {
  const Tokens& body = macro.body;
  const auto argument_at = [&](std::size_t at) -> const Tokens* {
    for (std::size_t i = 0; macro.parameters && at < body.size() && i < arguments.size(); ++i) {
      if (body[at] == (*macro.parameters)[i]) return &arguments[i];
    }
    return nullptr;
  };
  Tokens result;
  for (std::size_t at = 0; at < body.size(); ++at) {
    bool joins = body[at] == "##";
    if (joins) ++at;
    const Tokens* argument = argument_at(at);
    if (joins && macro.is_variadic && argument == &arguments.back() && result.back() == ",") {
      // GNU C drops the comma before an empty list.
      joins = false;
      if (argument->empty()) result.pop_back();
    }
    Tokens piece{body[at]};
    const bool follows_space = body[at].follows_space;
    if (body[at] == "#" && argument_at(at + 1) != nullptr) {
      piece = {stringized(*argument_at(++at))};
    } else if (argument != nullptr) {
      const bool is_pasted = joins || (at + 1 < body.size() && body[at + 1] == "##");
      piece = is_pasted ? *argument : expand(*argument);
      if (piece.empty()) piece.emplace_back();
    }
    piece[0].follows_space = follows_space;
    if (joins) paste(result.back(), piece[0], name.place);
    for (const Token& token : piece) charge(token, name.place);
    if (joins) charge(result.back(), name.place);
    result.insert(result.end(), piece.begin() + (joins ? 1 : 0), piece.end());
  }
  std::erase_if(result, [](const Token& token) { return token.text.empty(); });
  for (Token& token : result) token.place = name.place;
  if (!result.empty()) result[0].follows_space = name.follows_space;
  return result;
}

Tokens Macros::expand(TokenSpan input) {
  if (input.empty()) return {};
  const Nesting nesting(depth_, input[0].place, "macros' arguments are");
  Tokens pending(input.rbegin(), input.rend());
  Tokens output;
  while (std::optional<Token> token = take(pending)) {
    check_length(output, token->place);
    const bool may_expand = token->kind == Token::Kind::word && !token->is_final;
    const auto macro = may_expand ? macros_.find(token->text) : macros_.end();
    const auto arguments =
        macro == macros_.end() ? std::nullopt : take_arguments(*token, macro->second, pending);
    if (!arguments) {
      output.push_back(std::move(*token));
    } else if (*token == "__LINE__") {
      output.push_back({Token::Kind::number, std::to_string(token->place.line), token->place});
    } else if (*token == "__FILE__") {
      output.push_back(
          {Token::Kind::string, fmt::format("\"{}\"", token->place.file), token->place});
      charge(output.back(), token->place);
    } else {
      const Tokens made = substitute(*token, macro->second, *arguments);
      macro->second.is_expanding = true;
      pending.push_back({Token::Kind::end, token->text});
      pending.insert(pending.end(), made.rbegin(), made.rend());
    }
  }
  return output;
}

}  // namespace ktune::detail::translate
