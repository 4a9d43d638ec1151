// The translator's rules for statements.

#include "core/translate/opencl/translator.hpp"

namespace ktune::detail::translate {

/// Takes the closing brace, and leaves it out.
std::string Translator::block_items() {
  std::string text;
  bool returns = false;
  while (in_.peek() != "}") {
    returns = in_.peek() == "return";
    text += ' ' + statement();
  }
  ends_in_return_ = returns;
  return text + ' ' + in_.mark(in_.take());
}

// Generated code has long runs of labels and of "else if", so neither is read by recursion.
std::string Translator::labels() {
  for (std::string text;;) {
    text += in_.mark();
    text += attributes();
    if (in_.accept("case")) {
      text += "case " + conditional().text;
    } else if (in_.peek().kind == Token::Kind::word && in_.peek(1) == ":") {
      text += safe_name(in_.take().text);
    } else {
      return text;
    }
    in_.expect(":");
    text += ": ";
  }
}

std::string Translator::if_chain() {
  for (std::string text;; text += in_.mark()) {
    text += in_.take().text;
    text += enclosed_condition();
    text += statement();
    if (!in_.accept("else")) return text;
    text += " else ";
    if (in_.peek() != "if") return text + statement();
  }
}

std::string Translator::statement() {
  const Nesting nesting = nest();
  std::string text = labels();
  const Token& first = in_.peek();
  if (first.kind == Token::Kind::pragma) {
    in_.take();
    return text + "\n#pragma " + first.text + '\n' + statement();
  }
  if (in_.accept("{")) {
    scopes_.open();
    text += '{' + block_items() + '}';
    scopes_.close();
    return text;
  }
  if (in_.accept("for")) return text + for_loop();
  if (first == "if") return text + if_chain();
  if (in_.is_at({"while", "switch"})) {
    text += in_.take().text;
    text += enclosed_condition();
    return text + statement();
  }
  if (starts_type()) return text + declaration();

  if (in_.accept("do")) {
    text += "do " + statement();
    in_.expect("while");
    text += " while" + enclosed_condition();
  } else if (in_.accept("goto")) {
    text += "goto " + safe_name(in_.expect_name().text);
  } else if (in_.is_at({"break", "continue"})) {
    text += in_.take().text;
  } else if (in_.accept("return")) {
    text += in_.peek() == ";" ? "return" : "return " + expression().converted(result_);
  } else if (first != ";") {
    text += expression().text;
  }
  in_.expect(";");
  return text + ';';
}

std::string Translator::enclosed_condition() {
  in_.expect("(");
  const Term condition = expression();
  in_.expect(")");
  return " (" + condition.text + ") ";
}

std::string Translator::for_loop() {
  const auto until = [&](std::string_view end) {
    const std::string text = in_.peek() == end ? "" : expression().text;
    in_.expect(end);
    return text + std::string(end);
  };
  in_.expect("(");
  scopes_.open();
  std::string text = "for (" + (starts_type() ? declaration() : until(";"));
  text += ' ' + until(";");
  text += ' ' + until(")");
  if (!in_.accept("{")) {
    text += ' ' + statement();
  } else {
    // C, unlike C++, lets the body declare one of the loop's own names again.
    scopes_.open();
    const std::string body = '{' + block_items() + '}';
    text += scopes_.hides_enclosing() ? " {" + body + '}' : ' ' + body;
    scopes_.close();
  }
  scopes_.close();
  return text;
}

}  // namespace ktune::detail::translate
