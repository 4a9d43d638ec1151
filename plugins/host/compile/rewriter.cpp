#include "plugins/host/compile/rewriter.hpp"

#include <algorithm>
#include <set>

#include "plugins/common/failure.hpp"
#include "plugins/host/compile/declarators.hpp"

namespace ktune::plugin::host {
namespace {

constexpr std::size_t most_braces = 1000;

class Rewriter {
 public:
  explicit Rewriter(std::string_view text)
      : tokens_(text, text.find(source_marker)),
        uses_shared_(text.find("__shared__") != std::string_view::npos) {}

  std::string rewrite() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) visit(at);
    if (waits_) {
      for (const std::size_t at : restricts_) tokens_.erase(at, at + 1);
    }
    std::string table;
    for (const std::string& name : variables_) {
      table += "::__ktune::variable(\"" + name + "\", ::" + name + "), ";
    }
    return tokens_.edited_text() +
           "\n# 1 \"<variables>\"\nextern \"C\" __attribute__((visibility(\"default\"), used)) "
           "const ::__ktune::Variable __ktune_variables[] = {" +
           table + "{}};\n";
  }

 private:
  struct Scope {
    bool is_namespace;
    std::string prefix;  ///< Differs between scopes. For a namespace, it qualifies a name.
  };

  void visit(std::size_t at) {
    const std::string_view token = tokens_[at];
    if (tokens_.is_any(at, {"{", "}", ";"})) {
      end_statement(at);
    } else if (token == "volatile") {
      note_volatile(at);
    } else if (token.starts_with("__")) {
      visit_keyword(at);
    } else if (uses_shared_ && !scopes_.back().is_namespace && volatiles_.contains(token)) {
      keep_store_in_step(at);
    }
  }

  void visit_keyword(std::size_t at) {
    const std::string_view token = tokens_[at];
    if (token == "__shared__") {
      rewrite_shared(at);
    } else if (tokens_.is_any(at, {"__device__", "__constant__", "__managed__"})) {
      tokens_.erase(at, at + 1);
      if (scopes_.back().is_namespace) note_variables(at);
    } else if (token == "__launch_bounds__" && tokens_[at + 1] == "(") {
      move_launch_bounds(at);
    } else if (token == "__noinline__" && !tokens_.is_any(at - 1, {"(", "[", ",", "::"})) {
      tokens_.replace(at, "__attribute__((noinline))");
    } else if (tokens_.is_any(at, {"__restrict__", "__restrict"})) {
      restricts_.push_back(at);
    } else if (token.starts_with("__sync") || token.starts_with("__shfl") ||
               token.ends_with("_sync") ||
               tokens_.is_any(at, {"__any", "__all", "__ballot", "__activemask"})) {
      waits_ = true;
    }
  }

  void end_statement(std::size_t at) {
    if (tokens_[at] == "{") scopes_.push_back(scope_opened_by(at));
    if (scopes_.size() > most_braces + 1) {
      throw Failure(KTUNE_ERROR_COMPILE,
                    "error: braces are nested more than " + std::to_string(most_braces) + " deep");
    }
    if (tokens_[at] == "}" && scopes_.size() > 1) scopes_.pop_back();
    if (scopes_.back().is_namespace) {
      if (tokens_[at] == ";" && find_in_statement(at, {"__shared__"}) != at) {
        global_volatiles_ = volatiles_;
      }
      volatiles_ = global_volatiles_;
    }
    statement_ = at + 1;
  }

  Scope scope_opened_by(std::size_t brace) const {
    Scope scope{true, scopes_.back().prefix};
    if (tokens_[brace - 2] == "extern" && tokens_[brace - 1].starts_with('"')) return scope;
    const std::size_t keyword = find_in_statement(brace, {"namespace"});
    if (keyword == brace) return {false, std::to_string(brace) + " "};
    for (std::size_t at = keyword + 1; at < brace;) {
      const std::size_t after = tokens_.skip_attribute(at);
      if (after == at && tokens_.is_word(at) && tokens_[at] != "inline") {
        scope.prefix.append(tokens_[at]).append("::");
      }
      at = std::max(after, at + 1);
    }
    return scope;
  }

  /// The first of `words` in the current statement before `end`, or else `end`.
  std::size_t find_in_statement(std::size_t end,
                                std::initializer_list<std::string_view> words) const {
    std::size_t at = statement_;
    while (at < end && !tokens_.is_any(at, words)) ++at;
    return at;
  }

  void rewrite_shared(std::size_t at) {
    tokens_.replace(at, "thread_local");
    const std::vector<Declarator> variables = declared_variables(tokens_, at + 1);
    // An extern declaration that cannot be read stays extern, and fails to link.
    if (variables.empty()) return;
    const std::size_t keyword = find_in_statement(variables.front().name, {"extern"});
    if (keyword == variables.front().name) return;

    tokens_.replace(keyword, "static");
    if (tokens_[keyword + 1].starts_with('"')) tokens_.erase(keyword + 1, keyword + 2);
    for (std::size_t i = statement_; i < variables.back().end; ++i) {
      if (tokens_[i] == "alignas") tokens_.erase(i, tokens_.skip_attribute(i));
    }
    for (const Declarator& variable : variables) {
      std::string name(tokens_[variable.name]);
      // An extern declaration may be repeated, but a definition may not.
      if (!dynamic_.insert(scopes_.back().prefix + name).second) {
        name = "__ktune_again_" + std::to_string(variable.name);
      }
      tokens_.replace(variable.name, "(&" + name + ")");
      // The section keeps the reference from being counted as static shared memory.
      if (scopes_.back().is_namespace) {
        tokens_.insert_before(variable.end, " __attribute__((section(\".tbss.__ktune\")))");
      }
      tokens_.insert_before(variable.end, " = ::__ktune::dynamic_shared<decltype(" + name + ")>()");
    }
  }

  void note_variables(std::size_t at) {
    if (find_in_statement(at, {"="}) != at) return;  // It qualifies a lambda.
    for (const Declarator& variable : declared_variables(tokens_, at + 1)) {
      const auto says = [&](std::initializer_list<std::string_view> words) {
        return find_in_statement(variable.name, words) != variable.name;
      };
      if (says({"template", "typedef", "using", "__shared__"})) return;
      if (says({"extern"}) && !variable.initialised) continue;
      variables_.insert(scopes_.back().prefix + std::string(tokens_[variable.name]));
    }
  }

  void move_launch_bounds(std::size_t at) {
    const std::size_t end = tokens_.next(at + 1);
    const std::string bounds = tokens_.join(at + 1, end);
    if (bounds.find('\n') != std::string::npos) return;  // It has a raw string, or an open one.
    tokens_.erase(at, end);
    std::size_t body = end;
    while (body < tokens_.size() && !tokens_.is_any(body, {"{", ";"})) body = tokens_.next(body);
    if (tokens_[body] != "{") return;
    tokens_.insert_before(body + 1, "::__ktune::launch_bounds<::__ktune::first" + bounds + ">();");
  }

  void note_volatile(std::size_t at) {
    while (tokens_.is_word(at + 1) || tokens_.is_any(at + 1, {"*", "::"})) ++at;
    if (tokens_.is_word(at)) volatiles_.insert(tokens_[at]);
  }

  /// Handles the statement "name[...] = value;", also with a compound assignment.
  void keep_store_in_step(std::size_t name) {
    if (tokens_[name + 1] != "[" || !tokens_.is_any(name - 1, {";", "{", "}", ")", "else"})) return;
    std::size_t sign = name + 1;
    while (tokens_[sign] == "[") sign = tokens_.next(sign);
    if (!tokens_.is_any(sign, {"=", "+=", "-=", "*=", "/=", "&=", "|=", "^="})) return;
    std::size_t end = sign;
    while (end < tokens_.size() && !tokens_.is_any(end, {";", "{", ")"})) end = tokens_.next(end);
    if (tokens_[end] != ";") return;
    // A lone literal reads nothing, and 0 must stay a null pointer constant.
    if (end > sign + 2 || tokens_.is_word(sign + 1)) {
      tokens_.insert_before(sign + 1, " __ktune_converged(");
      tokens_.insert_before(end, ")");
    }
    tokens_.insert_before(end, ", __ktune_converge()");
    waits_ = true;
  }

  Tokens tokens_;
  bool uses_shared_;
  std::size_t statement_ = 0;  ///< Where the current one starts.
  std::vector<Scope> scopes_ = {{true, ""}};
  std::set<std::string> variables_, dynamic_;
  std::set<std::string_view> volatiles_, global_volatiles_;
  std::vector<std::size_t> restricts_;
  bool waits_ = false;
};

}  // namespace

std::string rewrite_gpu_source(std::string_view preprocessed) {
  return Rewriter(preprocessed).rewrite();
}

}  // namespace ktune::plugin::host
