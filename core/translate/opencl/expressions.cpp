// The translator's rules for operators. Parentheses stay as written, and so does precedence.

#include <fmt/format.h>

#include "base/text.hpp"
#include "core/translate/opencl/translator.hpp"
#include "core/translate/preprocess/condition.hpp"

namespace ktune::detail::translate {
namespace {

/// The right operand of an operator or its assignment. In OpenCL C a shift takes its count modulo
/// the width, and an integer division by zero does not trap. The operators of vectors see to both.
std::string right_operand(const Term& left, std::string_view sign, const Term& right) {
  if (left.form.is_vector() || right.form.is_vector()) return right.text;
  if (sign.starts_with("<<") || sign.starts_with(">>")) {
    const bool is_small =
        !right.literal.empty() && std::strtoul(right.literal.c_str(), nullptr, 0) < 32;
    return is_small ? right.text : "__cl::shift_count(" + right.text + ')';
  }
  const bool may_trap = (sign.starts_with('/') || sign.starts_with('%')) && right.literal.empty() &&
                        combined(left.form, right.form).number == Form::Number::integer;
  return may_trap ? "__cl::divisor(" + right.text + ')' : right.text;
}

std::string assignable(const Term& term) {
  if (term.lanes.size() < 2) return term.text;
  return fmt::format("__cl::part<{}>({})", fmt::join(term.lanes, ", "), term.vector);
}

Term truth_value(std::string text, const Form& operands) {
  return {.text = std::move(text),
          .form = numbers(Form::Number::integer, operands.lanes),
          .is_narrow = !operands.is_vector()};
}

}  // namespace

std::string Term::promoted() const { return is_narrow ? "(+(" + text + "))" : text; }

std::string Term::converted(const Form& target) const {
  if (target.is_vector() || is_narrow) return promoted();
  if (target.kind != Form::Kind::pointer || !form.is_address()) return text;
  const Form& from = *form.target;
  const Form& to = *target.target;
  const bool is_implicit = (from.spelling == to.spelling || to.kind == Form::Kind::nothing) &&
                           (to.is_const || !from.is_const) && (to.is_volatile || !from.is_volatile);
  return is_implicit ? text : "__cl::any_pointer(" + text + ')';
}

Term Translator::expression() {
  Term term = assignment();
  while (in_.accept(",")) {
    const Term next = assignment();
    term = {.text = term.text + ", " + next.text, .form = next.form, .is_narrow = next.is_narrow};
  }
  return term;
}

Term Translator::assignment() {
  Term left = conditional();
  if (!in_.is_at({"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="})) return left;
  const std::string& sign = in_.take().text;
  const Nesting nesting = nest();
  const Term right = assignment();
  return {fmt::format("{} {} {}", assignable(left), sign,
                      sign == "=" ? right.converted(left.form) : right_operand(left, sign, right)),
          left.form};
}

Term Translator::conditional() {
  Term test = binary(1);
  if (!in_.accept("?")) return test;
  if (in_.peek() == ":") refuse(in_.peek(), "?: without its middle");
  const Nesting nesting = nest();
  const Term yes = expression();
  in_.expect(":");
  const Term no = conditional();
  const bool is_number = yes.form.kind == Form::Kind::scalar || yes.form.is_vector();
  Form form = is_number ? combined(yes.form, no.form) : yes.form;
  if (test.form.is_vector()) {
    return {fmt::format("__cl::select({}, ({}), {})", no.promoted(), yes.promoted(), test.text),
            numbers(form.number, test.form.lanes)};
  }
  if (form.is_vector())
    return {fmt::format("{} ? {} : {}", test.text, yes.promoted(), no.promoted()), form};
  if (form.kind == Form::Kind::scalar && form.number == Form::Number::half) {
    // A half converts to any number and back, so C++ could not choose.
    return {fmt::format("{} ? ({}) * 1.0f : ({}) * 1.0f", test.text, yes.text, no.text), form};
  }
  const bool is_pointer = form.is_address();
  return {.text = fmt::format("{} ? {} : {}", test.text, yes.text,
                              is_pointer ? no.converted(combined(form, {})) : no.text),
          .form = is_pointer ? combined(form, {}) : form,
          .is_narrow = form.kind == Form::Kind::scalar};
}

Term Translator::binary(int least) {
  Term left = unary();
  for (int precedence = 0; (precedence = precedence_of(in_.peek())) >= least;) {
    const bool tests = in_.is_at({"||", "&&", "==", "!=", "<", ">", "<=", ">="});
    const std::string& sign = in_.take().text;
    const Nesting nesting = nest();
    const Term right = binary(precedence + 1);
    std::string text = fmt::format("{} {} {}", left.text, sign, right_operand(left, sign, right));
    // Clang warns of an overloaded shift beside a comparison.
    if (sign == "<<" || sign == ">>") text = '(' + text + ')';
    const bool is_distance = left.form.is_address() && right.form.is_address();
    const Form form = is_distance ? Form() : combined(left.form, right.form);
    left = tests ? truth_value(std::move(text), form) : Term{std::move(text), form};
  }
  return left;
}

Term Translator::unary() {
  const Nesting nesting = nest();
  if (in_.peek() == "(" && starts_type(1)) return cast();
  if (in_.is_at({"sizeof", "vec_step"})) return size_query();
  if (!in_.is_at({"+", "-", "~", "!", "*", "&", "++", "--"})) return postfix(primary());
  const Token& sign = in_.take();
  const Term operand = unary();
  const bool would_merge = contains(std::string_view("+-&"), operand.text[0]);
  const std::string text = sign.text + (would_merge ? " " : "") +
                           (sign == "++" || sign == "--" ? assignable(operand) : operand.text);
  if (sign == "!") return truth_value(text, operand.form);
  if (sign == "&") return {text, derived(Form::Kind::pointer, operand.form)};
  if (sign == "*") {
    if (!operand.form.is_address()) fail(sign.place, "the operand of * is not a pointer");
    return {text, *operand.form.target};
  }
  const bool is_real_literal = sign == "-" && floating_length(operand.literal) != 0;
  return {text, operand.form, is_real_literal ? operand.literal : ""};
}

Term Translator::cast() {
  const Token& open = in_.take();
  const auto [type, form] = type_name();
  in_.expect(")");
  if (in_.peek() == "{") {
    if (form.kind == Form::Kind::array) refuse(open, "a compound literal of an array");
    return postfix({fmt::format("__cl::Same<{}>{}", type, initializer(&form, form)), form});
  }
  if (!form.is_vector() || in_.peek() != "(" || starts_type(1)) {
    const Term operand = unary();
    return {fmt::format("({}){}", type, form.is_vector() ? operand.promoted() : operand.text),
            form};
  }
  const std::vector<Term> parts = arguments();
  int lanes = 0;
  for (const Term& part : parts) lanes += part.form.lanes;
  if (lanes != 1 && lanes != form.lanes)
    fail(open.place, fmt::format("this {} is given {} lanes", form.spelling, lanes));
  // In C++ the list would be a comma expression.
  return postfix({fmt::format("__cl::literal<{}>({})", type, join_promoted(parts)), form});
}

Term Translator::size_query() {
  const bool counts_lanes = in_.take() == "vec_step";
  Term operand;
  if (in_.peek() == "(" && starts_type(1)) {
    in_.take();
    std::tie(operand.text, operand.form) = type_name();
    in_.expect(")");
  } else {
    operand = unary();
  }
  if (counts_lanes) return {std::to_string(operand.form.lanes == 3 ? 4 : operand.form.lanes)};
  return {"sizeof(" + operand.promoted() + ')'};
}

Term Translator::postfix(Term term) {
  for (;;) {
    const Token& token = in_.peek();
    if (token == "(") {
      term = call(term);
    } else if (in_.accept(".") || in_.accept("->")) {
      term = member(term, token == "->");
    } else if (in_.accept("++") || in_.accept("--")) {
      term = {assignable(term) + token.text, term.form};
    } else if (in_.accept("[")) {
      const Term index = expression();
      in_.expect("]");
      const Form address = combined(term.form, index.form);
      if (term.lanes.size() > 1) refuse(token, "an index into a selection of lanes");
      if (term.form.is_vector()) {
        term = {fmt::format("{}.s[{}]", term.text, index.text), numbers(term.form.number, 1)};
      } else if (address.is_address()) {
        term = {fmt::format("{}[{}]", term.text, index.text), *address.target};
      } else {
        fail(token.place, "this is indexed, and is neither an array nor a pointer");
      }
    } else {
      return term;
    }
  }
}

Term Translator::member(const Term& owner, bool through_pointer) {
  const Token& name = in_.expect_name();
  const Form& form = through_pointer && owner.form.is_address() ? *owner.form.target : owner.form;
  if (form.kind == Form::Kind::record) {
    const auto field = std::ranges::find(*form.members, name.text, &Member::name);
    if (field != form.members->end())
      return {owner.text + (through_pointer ? "->" : ".") + safe_name(name.text), field->form};
  }
  Term term{.lanes = form.is_vector() ? lanes_named(name.text, form.lanes) : std::vector<int>()};
  if (term.lanes.empty()) fail(name.place, fmt::format("there is no member {} here", name.text));
  term.form = numbers(form.number, static_cast<int>(term.lanes.size()));
  term.vector = through_pointer ? "(*" + owner.text + ')' : owner.text;
  if (!owner.lanes.empty()) {
    // A selection from a selection is one from the vector, so that it can be assigned.
    term.vector = owner.vector;
    for (int& lane : term.lanes) {
      if (lane >= std::ssize(owner.lanes)) refuse(name, "the fourth lane of a selection of three");
      lane = owner.lanes[lane];
    }
  }
  term.text = term.lanes.size() == 1
                  ? fmt::format("{}.s[{}]", term.vector, term.lanes[0])
                  : fmt::format("__cl::pick<{}>({})", fmt::join(term.lanes, ", "), term.vector);
  return term;
}

Term Translator::primary() {
  using enum Token::Kind;
  const std::string mark = in_.mark();
  const Token& token = in_.peek();
  if (in_.accept("(")) {
    if (in_.peek() == "{") refuse(token, "a statement expression");
    Term term = expression();
    in_.expect(")");
    term.text = '(' + term.text + ')';
    return term;
  }
  if (token.kind == string) {
    std::string text = mark;
    while (in_.peek().kind == string) text += in_.take().text;
    return {text, derived(Form::Kind::array, {.spelling = "char", .is_const = true})};
  }
  if (token.kind == character) return {mark + "((int)(signed char)" + in_.take().text + ')'};
  if (token.kind == number) {
    const std::size_t length = floating_length(in_.take().text);
    if (length != 0 && lower_case(token.text.substr(length)) == "h") {
      return {fmt::format("{}((__ktune_half){}f)", mark, token.text.substr(0, length)),
              numbers(Form::Number::half, 1)};
    }
    return {mark + token.text, numbers(length == 0 ? Form::Number::integer : Form::Number::real, 1),
            token.text};
  }
  if (token.kind != word) in_.fail_to_find("an expression");
  if (token == "true" || token == "false") return {mark + in_.take().text};
  const Symbol* known = scopes_.find(token.text);
  if (known == nullptr) return built_in_call();
  if (known->kind == Symbol::Kind::type) in_.fail_to_find("an expression");
  in_.take();
  if (known->kind != Symbol::Kind::kernel) return {mark + safe_name(token.text), known->form};
  called_kernels_.insert(token.text);
  return {mark + "__called_" + token.text, known->form};
}

}  // namespace ktune::detail::translate
