// The translator's rules for specifiers: all of a declaration that comes before its declarators.

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "core/translate/opencl/translator.hpp"

namespace ktune::detail::translate {
namespace {

// clang-format off
constexpr std::string_view type_words[] = {
    "void", "bool", "_Bool", "char", "short", "int", "long", "float", "double", "signed",
    "unsigned"};
constexpr std::string_view ignored_specifiers[] = {
    "inline", "__inline", "__inline__", "register", "auto"};
constexpr std::string_view other_specifiers[] = {
    "struct", "union", "enum", "typedef", "static", "extern", "kernel", "__kernel",
    "__attribute__", "__attribute"};
constexpr std::string_view qualifiers[] = {
    "const", "__const", "volatile", "__volatile__", "local", "__local", "constant", "__constant",
    "global", "__global", "private", "__private", "__generic",
    "restrict", "__restrict", "__restrict__"};
/// Attributes that change no result.
constexpr std::string_view hints[] = {
    "work_group_size_hint", "vec_type_hint", "max_constant_size", "opencl_unroll_hint", "nosvm",
    "always_inline", "noinline", "unused", "used", "const", "pure", "deprecated", "fallthrough",
    "overloadable", "convergent"};
// clang-format on

/// Checked at anonymous members, since each level of them can double the number.
constexpr std::size_t most_fields = 65'536;

Form form_of_words(const std::vector<std::string>& words) {
  Form form{.spelling = words.empty() ? "int" : replace_all(join(words, " "), "_Bool", "bool")};
  if (form.spelling == "char") form.spelling = "signed char";
  if (form.spelling == "void") form.kind = Form::Kind::nothing;
  if (contains(words, "float") || contains(words, "double")) form.number = Form::Number::real;
  return form;
}

bool is_incomplete(const Form& form) {
  if (form.kind == Form::Kind::array) return is_incomplete(*form.target);
  return form.kind == Form::Kind::record && form.members->empty();
}

}  // namespace

std::optional<Form> Translator::named_type(const Token& token) const {
  if (token.kind != Token::Kind::word) return std::nullopt;
  if (const Symbol* symbol = scopes_.find(token.text)) {
    return symbol->kind == Symbol::Kind::type ? std::optional(symbol->form) : std::nullopt;
  }
  const std::optional<BuiltInType> type = built_in_type(token.text);
  return type ? std::optional(type->form) : std::nullopt;
}

bool Translator::starts_type(std::size_t ahead) const {
  const Token& token = in_.peek(ahead);
  return contains(type_words, token) || contains(ignored_specifiers, token) ||
         contains(other_specifiers, token) || contains(qualifiers, token) || named_type(token);
}

bool Translator::qualifier(Form& form) {
  if (!contains(qualifiers, in_.peek())) return false;
  const std::string& word = in_.take().text;
  if (word.ends_with("local")) form.space = Space::local;
  if (word.ends_with("constant")) form.space = Space::constant;
  form.is_const = form.is_const || word.find("const") != std::string::npos;
  form.is_volatile = form.is_volatile || word.find("volatile") != std::string::npos;
  return true;
}

std::string Translator::attributes() {
  std::string text;
  while (in_.accept("__attribute__") || in_.accept("__attribute")) {
    in_.expect("(");
    in_.expect("(");
    while (!in_.accept(")")) {
      if (in_.accept(",")) continue;
      const Token& token = in_.expect_name();
      const std::string name = replace_all(token.text, "__", "");
      if (name == "packed") {
        text += " __attribute__((packed)) ";
      } else if (name == "aligned" && in_.peek() == "(") {
        text += fmt::format(" __attribute__((aligned({}))) ", join_promoted(arguments()));
      } else if (name == "reqd_work_group_size") {
        required_size_ = "1";
        for (const Term& side : arguments()) required_size_ += " * (" + side.text + ")";
      } else if (!contains(hints, name)) {
        refuse(token, "the attribute " + name);
      } else if (in_.peek() == "(") {
        in_.skip_brackets();
      }
    }
    in_.expect(")");
  }
  return text;
}

Translator::Specifiers Translator::specifiers() {
  Specifiers result{in_.mark()};
  Form qualified;
  std::vector<std::string> words;
  std::optional<Form> named;
  std::string type;
  for (;;) {
    result.text += attributes();
    const Token& token = in_.peek();
    if (qualifier(qualified)) continue;
    if (contains(type_words, token)) {
      words.push_back(in_.take().text);
    } else if (in_.is_at({"typedef", "static", "extern"})) {
      result.storage = in_.take().text;
    } else if (in_.accept("kernel") || in_.accept("__kernel")) {
      result.is_kernel = true;
    } else if (contains(ignored_specifiers, token)) {
      in_.take();
    } else if (in_.is_at({"struct", "union"})) {
      named = record(type);
    } else if (in_.accept("enum")) {
      named = enumeration();
      type = named->spelling;
    } else if (named || !words.empty()) {
      break;
    } else if (named = named_type(token); named) {
      type = safe_name(in_.take().text);
      const std::optional<BuiltInType> built_in = built_in_type(token.text);
      if (built_in && scopes_.find(token.text) == nullptr) types_[type] = built_in->definition;
    } else {
      // With no type at all it is an int, unless this is a type that is not known.
      const bool is_type = in_.peek(1).kind == Token::Kind::word || in_.peek(1) == "*";
      if (token.kind == Token::Kind::word && is_type) fail_on_name(token);
      break;
    }
  }
  result.form = named ? *named : form_of_words(words);
  if (qualified.space != Space::plain) result.form.space = qualified.space;
  result.form.is_const |= qualified.is_const;
  result.form.is_volatile |= qualified.is_volatile;
  result.text +=
      fmt::format("{}{}{}", qualified.is_const ? "const " : "",
                  qualified.is_volatile ? "volatile " : "", named ? type : result.form.spelling);
  return result;
}

Form Translator::record(std::string& text) {
  const bool is_union = in_.peek() == "union";
  const Token& keyword = in_.take();
  text = keyword.text + attributes();
  const std::string tag = in_.peek().kind == Token::Kind::word ? in_.take().text : "";
  // In C++ a tag would hide a variable or a type of the same name.
  const std::string name = tag.empty() ? "" : " __tag_" + tag;
  text += name;
  const std::string key = "struct " + tag;
  const bool is_known = !tag.empty() && (in_.peek() == "{" ? scopes_.is_declared_here(key)
                                                           : scopes_.find(key) != nullptr);
  Form form =
      is_known
          ? scopes_.find(key)->form
          : Form{.kind = Form::Kind::record, .spelling = key, .members = &members_.emplace_back()};
  if (!is_known) scopes_.declare(key, {Symbol::Kind::type, form});
  if (in_.peek() != "{") return form;
  if (!form.members->empty()) fail(in_.peek().place, fmt::format("{} is defined twice", tag));
  in_.take();

  std::vector<Member> fields;
  bool is_positional = true;
  text += " {";
  ++open_records_;
  while (!in_.accept("}")) {
    if (in_.accept(";")) continue;
    const Specifiers specified = specifiers();
    text += specified.text;
    if (in_.peek() == ";" && specified.form.kind == Form::Kind::record) {
      is_positional = false;
      for (const Member& inner : *specified.form.members)
        fields.push_back({inner.name, inner.form, {}, false});
      if (fields.size() > most_fields)
        fail(keyword.place, fmt::format("a structure has more than {} fields", most_fields));
    }
    for (const char* separator = " "; in_.peek() != ";"; separator = ", ") {
      const Declarator field = declarator(specified.form);
      if (field.name == nullptr) in_.fail_to_find("a field's name");
      if (in_.peek() == ":") refuse(in_.peek(), "a bit-field");
      if (is_incomplete(field.form))
        fail(field.name->place, fmt::format("the type of {} is not complete", field.name->text));
      fields.push_back({field.name->text, field.form, {}, is_positional});
      is_positional = is_positional && !is_union;
      text += separator + field.text;
      if (!in_.accept(",")) break;
    }
    in_.expect(";");
    text += "; ";
  }
  // One of its fields may have defined it, and it would then hold itself.
  if (!form.members->empty()) fail(keyword.place, fmt::format("{} is defined twice", tag));
  // Pointers to it may have been declared already, and must see the fields.
  *const_cast<std::vector<Member>*>(form.members) = std::move(fields);
  text += '}' + attributes();
  // Vectors are classes, which GCC will not pack.
  if (text.find("((packed))") != std::string::npos && form.holds_class())
    refuse(keyword, "a packed structure with a vector or a half in it");
  // In C a tag inside a structure belongs to the scope around that.
  if (--open_records_ > 0 && !tag.empty())
    hoisted_ += std::exchange(text, keyword.text + name) + "; ";
  return form;
}

// C++ would not convert to an enumeration, or do arithmetic in one. So it is the type that OpenCL's
// compilers give it: unsigned, unless one of its values is negative.
Form Translator::enumeration() {
  const Token& tag = in_.peek();
  const std::string key = tag.kind == Token::Kind::word ? "enum " + in_.take().text : "enum";
  if (!in_.accept("{")) {
    const Symbol* known = scopes_.find(key);
    if (known == nullptr) fail(tag.place, key + " is undeclared");
    return known->form;
  }
  Form form;
  std::string is_signed = "false";
  for (std::string value = "0"; !in_.accept("}");) {
    const std::string mark = in_.mark();
    const Token& token = in_.expect_name();
    const std::string name = safe_name(token.text);
    if (in_.accept("=")) value = conditional().text;
    hoisted_ += fmt::format("{}constexpr int {}{{{}}}; ", mark, name, value);
    scopes_.declare(token.text, {});
    form.spelling = "__enum_" + name;
    is_signed += fmt::format(" || 0 > {}", name);
    value = name + " + 1";
    if (in_.peek() != "}") in_.expect(",");
  }
  if (form.spelling.empty()) fail(tag.place, "an enumeration needs a value");
  if (!attributes().empty()) refuse(tag, "an enumeration with a layout of its own");
  hoisted_ += fmt::format("typedef __cl::If<({}), int, unsigned> {}; ", is_signed, form.spelling);
  scopes_.declare(key, {Symbol::Kind::type, form});
  return form;
}

std::pair<std::string, Form> Translator::type_name() {
  const Specifiers specified = specifiers();
  const Declarator declared = declarator(specified.form);
  if (declared.name != nullptr) fail(declared.name->place, "a type is expected, and no name");
  return {specified.text + declared.text, declared.form};
}

}  // namespace ktune::detail::translate
