// The part of Reader that puts a function's statements in the place of its call.
#include <algorithm>

#include "plugins/host/loops/read/declarations.hpp"
#include "plugins/host/loops/read/reader.hpp"

namespace ktune::plugin::host::loops {
namespace {

/// Where the return statement that ends a body starts. The body's size if there is none.
std::size_t final_return(const Code& body) {
  const std::size_t at = body.find({"return"});
  const bool is_last = body.find({";"}, at) + 1 == body.size();
  return is_last && (at == 0 || body.is(at - 1, {";", "}"})) ? at : body.size();
}

/// The result's type, without what is said of the function.
Code result_type(const Definition& function) {
  Code type;
  for (std::size_t at = 0; at < function.result.size();) {
    const std::size_t after = function.result.after_attribute(at);
    if (after == at) type = type + function.result.slice(at, at + 1);
    at = std::max(after, at + 1);
  }
  return type.without(
      {"static", "inline", "__inline__", "__inline", "constexpr", "extern", "\"C\""});
}

}  // namespace

std::string Reader::obstacle(const Call& call) const {
  const Definition* callee = outline_.only_definition(call.name);
  if (callee == nullptr) return "is overloaded or specialised";
  const Reader* outermost = this;
  for (const Reader* reader = this; reader != nullptr; reader = reader->caller_) {
    if (&reader->definition_ == callee) return "is recursive";
    outermost = reader;
  }
  const Definition& kernel = outermost->definition_;
  if (callee->space != kernel.space) return "is in another namespace";
  if (callee->end > kernel.end) return "is defined after the kernel";
  const Code& body = callee->body;
  if (body.slice(0, final_return(body)).mentions({"return"})) return "returns before its end";
  if (callee->result.mentions({"&", "&&", "decltype"})) return "may return a reference";
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at + 1] == "(" && outline_.is_defined_between(body[at], callee->end, kernel.end)) {
      return "calls a function that is defined after it";
    }
    if (body[at] == "static" &&
        !body.slice(at, body.find({";"}, at)).mentions({"thread_local", "const", "constexpr"})) {
      return "has a static variable";
    }
  }
  std::size_t index = 0;
  for (const Code& parameter : callee->parameters.without({"..."}).list()) {
    if (parameter.text() == "void") break;
    const std::vector<Declaration> declared = read_declarations(parameter);
    if (declared.size() != 1) return "has a parameter that is not understood";
    if (index++ >= call.arguments.size() && declared[0].initialiser.empty())
      return "lacks an argument";
  }
  const bool is_variadic = (callee->parameters + callee->template_parameters).mentions({"..."});
  return is_variadic || index < call.arguments.size() ? "is variadic or overloaded" : "";
}

/// Returns a mention of the result, or nothing for a void function.
Code Reader::read_callee(const Call& call, Statements& out) {
  if (const std::string reason = obstacle(call); !reason.empty()) {
    throw Refusal(call.name + " waits, and " + reason);
  }
  const Definition& function = *outline_.only_definition(call.name);
  Reader callee(kernel_, function, outline_, this);
  callee.bind_template(call, out);

  const std::size_t end = final_return(function.body);
  callee.read_all(function.body.slice(0, end), out);
  const Code value = function.body.slice(end + 1, function.body.size() - 1),
             type = result_type(function);
  if (type.text() == "void" || value.empty()) {
    callee.read_expression(value, out);
    return {};
  }
  const std::size_t stars = after_specifiers(type);
  const Code initialiser = value[0] == "{" ? "=" + value : "= (" + value + ")";
  callee.declare({type.slice(0, stars), type.slice(stars), {}, "__result", initialiser}, out);
  return callee.look_up("__result")->mention();
}

/// Declares the callee's template parameters and its parameters.
void Reader::bind_template(const Call& call, Statements& out) {
  std::vector<std::string> names;
  Names deduced;
  for (const Code& parameter : definition_.template_parameters.list()) {
    const std::size_t equals = parameter.find({"="}), index = names.size();
    const std::string& name = names.emplace_back(parameter[equals - 1]);
    const bool is_given = index < call.template_arguments.size();
    const Code value = is_given ? call.template_arguments[index] : parameter.slice(equals + 1);
    if (!is_given && definition_.parameters.mentions({name})) {
      deduced.insert(name);
    } else if (parameter.is(0, {"class", "typename"}) && equals == 2) {
      read_simple("using " + name + " =" + value, out);
    } else {
      declare({"constexpr" + parameter.slice(0, equals - 1), {}, {}, name, "=" + value}, out);
    }
  }
  std::size_t index = 0;
  for (const Code& parameter : definition_.parameters.list()) {
    Declaration own = read_declarations(parameter).at(0);
    if (index < call.arguments.size()) own.initialiser = "=" + call.arguments[index++];
    if (own.initialiser.empty()) continue;
    decay(own);
    const std::string type = own.specifiers.without({"const", "volatile"}).text();
    const Code shape = (own.before + own.after).without({"const", "__restrict__", "__restrict"});
    if (is_among(shape.text(), {"", "*", "&"}) && deduced.erase(type) > 0) {
      std::ranges::find(own.specifiers.tokens, type, &Token::text)->text = "auto";
      declare(own, out);
      Variable& variable = *look_up(own.name);
      const bool points = own.before.mentions({"*"});
      read_simple(
          (points ? "typedef ::__ktune::Element<decltype(" : "typedef ::__ktune::Plain<decltype(") +
              variable.mention() + ")> " + type,
          out);
      look_up(type)->sort = points ? Sort::unknown : variable.sort;
    } else {
      declare(own, out);
    }
  }
  if (!deduced.empty()) {
    throw Refusal(call.name + " waits, and its " + *deduced.begin() + " is hard to deduce");
  }
  Code instance;
  for (const std::string& name : names) {
    Variable& bound = *look_up(name);
    instance = instance + (instance.empty() ? "" : ",") + bound.mention();
    template_arguments_ = template_arguments_ + (bound.is_type ? "," : ", ::__ktune::Constant<") +
                          bound.mention() + (bound.is_type ? "" : ">");
  }
  // This compiles only if the name has no other meaning, such as a built-in function.
  const Code named = names.empty() ? Code(call.name) : call.name + "<" + instance + ">";
  declare({"typedef decltype(&" + named + ")", {}, {}, "__callee"}, out);
}

/// All calls of a function have the same shared memory, wherever they are read in.
void Reader::share_static(const Declaration& declaration, Statements& out) {
  Declaration type = declaration;
  type.specifiers = "typedef" + declaration.specifiers.without({"static", "thread_local"});
  type.name = "__type";
  declare(type, out);
  Variable& alias = *look_up("__type");
  const std::string key = std::to_string(declaration.specifiers.tokens[0].offset) + ", " +
                          std::to_string(std::hash<std::string>()(declaration.name) % 1000000007);
  Variable& shared = kernel_.add(
      {Code("auto"),
       Code("&"),
       {},
       declaration.name,
       "= ::__ktune_shared<" + key + "," + alias.mention() + template_arguments_ + ">"});
  shared.home = Home::fixed;
  shared.sort = alias.sort;
  shared.rank = alias.rank;
  scopes_.back()[declaration.name] = &shared;
  out.push_back({.kind = Kind::declaration, .variable = &shared});
}

}  // namespace ktune::plugin::host::loops
