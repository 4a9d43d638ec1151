// The translator's rules for variables, functions and kernels.

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "core/runtime/device/local_arrays.hpp"
#include "core/translate/opencl/library.hpp"
#include "core/translate/opencl/translator.hpp"

namespace ktune::detail::translate {

std::string Translator::run() {
  while (in_.peek().kind != Token::Kind::end) {
    if (in_.accept(";")) continue;
    if (in_.peek().kind != Token::Kind::word) in_.fail_to_find("a declaration");
    pieces_.push_back({declaration()});
  }
  std::string text = "namespace __opencl {\n";
  for (const auto& [name, definition] : types_)
    text += fmt::format("typedef {} {};\n", definition, name);
  for (const Piece& piece : pieces_) {
    if (piece.only_if_called.empty() || called_kernels_.contains(piece.only_if_called))
      text += piece.text;
  }
  return in_.lay_out(text) + "\n}\n";
}

Translator::Declarator Translator::declarator(const Form& base, bool is_parameter) {
  Declarator declared = declarator_steps(is_parameter);
  // Types are freed by recursion, and typedefs can chain them with no nesting in the text.
  constexpr std::size_t most_steps = 256;
  std::size_t steps = declared.steps.size();
  for (const Form* part = &base; part->target; part = part->target.get()) ++steps;
  if (steps > most_steps)
    fail(in_.peek().place, fmt::format("a type is nested more than {} deep", most_steps));
  declared.form = base;
  for (auto step = declared.steps.rbegin(); step != declared.steps.rend(); ++step) {
    // CUDA would take this to mean that no other thread writes there, even across a barrier.
    if (declared.form.space == Space::local)
      declared.text = replace_all(declared.text, "__restrict__ ", "");
    step->target = std::make_shared<const Form>(declared.form);
    if (step->kind == Form::Kind::array) step->space = declared.form.space;
    declared.form = *step;
  }
  declared.text += attributes();
  return declared;
}

Translator::Declarator Translator::declarator_steps(bool is_parameter) {
  const Nesting nesting = nest();
  if (in_.accept("*")) {
    Form pointer{Form::Kind::pointer};
    bool is_restricted = false;
    do {
      is_restricted = is_restricted || in_.is_at({"restrict", "__restrict", "__restrict__"});
    } while (qualifier(pointer));
    Declarator declared = declarator_steps(is_parameter);
    declared.steps.push_back(pointer);
    declared.text = fmt::format("* {}{}{}{}", pointer.is_const ? "const " : "",
                                pointer.is_volatile ? "volatile " : "",
                                is_restricted ? "__restrict__ " : "", declared.text);
    return declared;
  }
  Declarator declared;
  const std::string leading = attributes();
  if (in_.peek() == "(" && !starts_type(1) && in_.peek(1) != ")") {
    in_.take();
    declared = declarator_steps(is_parameter);
    declared.text = '(' + declared.text + ')';
    in_.expect(")");
  } else if (in_.peek().kind == Token::Kind::word) {
    declared.text = in_.mark() + safe_name(in_.peek().text);
    declared.name = &in_.take();
  }
  declared.text = leading + declared.text;
  for (;;) {
    if (in_.peek() == "[" && is_parameter && declared.steps.empty()) {
      in_.skip_brackets();
      declared.text = in_.peek() == "[" ? "(*" + declared.text + ')' : "* " + declared.text;
      declared.steps.push_back({Form::Kind::pointer});
    } else if (in_.accept("[")) {
      declared.text += '[' + (in_.peek() == "]" ? "" : assignment().text) + ']';
      in_.expect("]");
      declared.steps.push_back({Form::Kind::array});
    } else if (in_.accept("(")) {
      declared.steps.push_back({.kind = Form::Kind::function, .members = &parameters()});
      std::vector<std::string> texts;
      for (const Member& parameter : *declared.steps.back().members)
        texts.push_back(parameter.text);
      declared.text += '(' + join(texts) + ')';
    } else {
      return declared;
    }
  }
}

const std::vector<Member>& Translator::parameters() {
  std::vector<Member> list;
  if (in_.peek() == "void" && in_.peek(1) == ")") in_.take();
  while (!in_.accept(")")) {
    if (!list.empty()) in_.expect(",");
    if (in_.peek() == "...") refuse(in_.peek(), "a variable number of arguments");
    if (!starts_type()) fail_on_name(in_.expect_name());
    const Specifiers specified = specifiers();
    const Declarator declared = declarator(specified.form, true);
    list.push_back({declared.name == nullptr ? "" : declared.name->text, declared.form,
                    specified.text + ' ' + declared.text});
  }
  return members_.emplace_back(std::move(list));
}

std::string Translator::declaration() {
  required_size_.clear();
  const Specifiers specified = specifiers();
  std::string text = std::exchange(hoisted_, {});
  if (in_.accept(";"))
    return specified.form.kind == Form::Kind::record ? text + specified.text + ';' : text;
  std::optional<std::string> open;  // The storage of the declaration that the text ends in.
  do {
    const Declarator declared = declarator(specified.form);
    if (declared.name == nullptr) in_.fail_to_find("a name");
    const bool is_type = specified.storage == "typedef";
    if (declared.form.kind == Form::Kind::function && !is_type) {
      const bool is_definition = in_.peek() == "{";
      if (std::exchange(open, std::nullopt)) text += "; ";
      text += function(specified, declared);
      if (is_definition) return text;
      continue;
    }
    scopes_.declare(declared.name->text,
                    {is_type ? Symbol::Kind::type : Symbol::Kind::value, declared.form});
    // In "local float a[4], *p", only the first lies in local memory.
    const std::string storage = storage_of(specified, declared);
    text += open == storage ? ", " : (open ? "; " : "") + storage + specified.text + ' ';
    open = storage;
    text += declared.text;
    if (in_.accept("=")) text += " = " + initializer(&declared.form, declared.form);
  } while (in_.accept(","));
  in_.expect(";");
  return open ? text + ';' : text;
}

std::string Translator::storage_of(const Specifiers& specified, const Declarator& declared) const {
  const Form& form = declared.form;
  if (specified.storage == "typedef") return "typedef ";
  if (specified.storage == "extern") refuse(*declared.name, "an extern variable");
  if (form.space == Space::local) return "__shared__ ";
  if (!scopes_.is_outermost()) return specified.storage.empty() ? "" : "static ";
  if (form.space != Space::constant && !specified.form.is_const) return "__device__ ";
  // Other constants may be defined in terms of it.
  const bool is_known = in_.peek() == "=" && !form.holds(Form::Kind::pointer);
  return is_known ? "__constant__ constexpr " : "__constant__ ";
}

std::string Translator::function(const Specifiers& specified, const Declarator& declared) {
  const Token& name = *declared.name;
  const Form& result = *declared.form.target;
  // A call would choose between this and the built-in, by types that are not known here.
  if (is_standard_function(name.text))
    refuse(name, fmt::format("an overload of the built-in {}", name.text));
  const Symbol* earlier = scopes_.find(name.text);
  if (earlier != nullptr && earlier->form.kind == Form::Kind::function &&
      (earlier->form.target->lanes != result.lanes || earlier->form.target->kind != result.kind)) {
    refuse(name, fmt::format("an overload of {} with another kind of result", name.text));
  }
  scopes_.declare(
      name.text, {specified.is_kernel ? Symbol::Kind::kernel : Symbol::Kind::value, declared.form});
  const std::string bounds =
      required_size_.empty() ? "" : "__launch_bounds__(" + required_size_ + ") ";
  std::string body;
  if (in_.peek() == "{") {
    if (!scopes_.is_outermost()) refuse(name, "a nested function");
    in_.take();
    scopes_.open();
    for (const Member& parameter : *declared.form.members)
      scopes_.declare(parameter.name, {Symbol::Kind::value, parameter.form});
    result_ = result;
    body = block_items();
    // C, unlike C++, lets a function end without a value if none is used.
    if (result.kind != Form::Kind::nothing && !ends_in_return_) body += " return {}; ";
    body += '}';
    scopes_.close();
  }
  if (specified.is_kernel) {
    kernel(declared, bounds, body);
    return {};
  }
  return fmt::format("{}__device__ {} {}{}", scopes_.is_outermost() ? "inline " : "",
                     specified.text, declared.text, body.empty() ? ";" : " {" + body);
}

void Translator::kernel(const Declarator& declared, const std::string& bounds,
                        const std::string& body) {
  const std::string& name = declared.name->text;
  std::vector<std::string> called;
  std::vector<std::string> launched;
  std::string arrays;
  for (const Member& parameter : *declared.form.members) {
    called.push_back(parameter.text);
    launched.push_back(parameter.text);
    if (!parameter.form.is_address() || parameter.form.target->space != Space::local) continue;
    launched.back() = fmt::format("unsigned long __offset_{}", launched.size());
    if (parameter.name.empty()) continue;
    arrays += fmt::format(" {} = __cl::any_pointer(__local_arrays + __offset_{});", parameter.text,
                          launched.size());
  }
  pieces_.push_back({fmt::format("inline __device__ void __called_{}({}){}", name, join(called),
                                 body.empty() ? ";" : " {" + body),
                     name});
  if (body.empty()) return;
  if (!arrays.empty()) {
    arrays.insert(0, fmt::format(" extern __shared__ __align__({}) unsigned char __local_arrays[];",
                                 local_array_alignment));
  }
  pieces_.push_back({fmt::format("{}__global__ void {}{}({}) {{{}{}", in_.mark(*declared.name),
                                 bounds, safe_name(name), join(launched), arrays, body)});
}

}  // namespace ktune::detail::translate
