#include "core/work/source/lexer.hpp"

#include <cstring>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::size_t most_conditions = 256;
constexpr std::size_t longest_condition = 4096;

class Lexer {
 public:
  Lexer(std::string_view text, Mentions& mentions, std::vector<std::string>* leading = nullptr)
      : text_(text), mentions_(mentions), leading_(leading) {}

  std::vector<Directive> run() {
    bool line_start = true;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      const char c = text_[at_];
      if (line_start && (c == '#' || (c == '%' && peek(1) == ':'))) {
        at_ += c == '#' ? 1 : 2;
        directive();
      } else if (c == '"' || c == '\'') {
        skip_literal(c);
      } else if (is_digit(c)) {
        skip_number();
      } else if (is_word_character(c)) {
        note(word());
      } else {
        ++at_;
      }
      line_start = c == '\n';
    }
    return std::move(directives_);
  }

  bool has_outside_comments(std::string_view part) {
    for (std::size_t found = text_.find(part); found != std::string_view::npos;) {
      skip_blanks();
      if (at_ > found) {
        found = text_.find(part, at_);
        continue;
      }
      if (peek() == '"' || peek() == '\'') {
        skip_literal(peek());
      } else {
        ++at_;
      }
      if (at_ > found) return true;
    }
    return false;
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  void skip_past(std::string_view end, std::size_t from) {
    const std::size_t found = text_.find(end, from);
    at_ = found == std::string_view::npos ? text_.size() : found + end.size();
  }

  /// Skips spaces, comments and joined lines, but not a line's end.
  void skip_blanks() {
    for (;;) {
      const char c = peek();
      if (c == ' ' || c == '\t' || c == '\f' || c == '\v') {
        ++at_;
      } else if (c == '\\' && peek(1) == '\n') {
        at_ += 2;
      } else if (c == '/' && peek(1) == '*') {
        skip_past("*/", at_ + 2);
      } else if (c == '/' && peek(1) == '/') {
        while (at_ < text_.size() && (text_[at_] != '\n' || text_[at_ - 1] == '\\')) ++at_;
      } else {
        return;
      }
    }
  }

  /// An unclosed literal ends with its line, as an apostrophe in a dead branch does.
  void skip_literal(char quote) {
    for (++at_; at_ < text_.size() && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == quote) {
        ++at_;
        return;
      }
      if (text_[at_] == '\\') ++at_;
    }
  }

  void skip_number() {
    while (is_word_character(peek()) || peek() == '.' ||
           (peek() == '\'' && is_word_character(peek(1)))) {
      ++at_;
    }
  }

  void skip_raw_string() {
    const std::size_t open = text_.find_first_of("(\n", at_);
    if (open == std::string_view::npos || text_[open] != '(') return;
    std::string end = ")";
    end.append(text_.substr(at_ + 1, open - at_ - 1)).push_back('"');
    skip_past(end, open);
  }

  std::string_view word() {
    const std::size_t begin = at_;
    while (is_word_character(peek())) ++at_;
    return text_.substr(begin, at_ - begin);
  }

  void note(std::string_view name) {
    constexpr std::string_view block = "block_size_";
    if (name.starts_with(block)) {
      // The bare prefix can only be there to have an axis pasted on.
      const std::string_view axis = name.substr(block.size());
      for (std::size_t i = 0; i < 3; ++i) {
        mentions_.block[i] |= axis.empty() || axis == std::string_view("xyz").substr(i, 1);
      }
    } else if (name == "grid_size_x" || name == "grid_size_y" || name == "grid_size_z") {
      mentions_.grid.at(name.back() - 'x') = true;
    } else if (name == "cache_config") {
      mentions_.cache_config = true;
    } else if (name == "__global__") {
      mentions_.cuda_kernel = true;
    } else if (name == "__kernel" || name == "kernel") {
      mentions_.opencl_kernel = true;
    } else if (name == "__has_include") {
      has_include();
    } else if (peek() == '"' &&
               (name == "R" || name == "LR" || name == "uR" || name == "UR" || name == "u8R")) {
      skip_raw_string();
    }
  }

  void has_include() {
    skip_blanks();
    if (peek() != '(') return;
    ++at_;
    if (!header_name()) mentions_.computed_test = true;
  }

  bool header_name() {
    skip_blanks();
    const bool quoted = peek() == '"';
    if (!quoted && peek() != '<') return false;
    const std::size_t close = text_.substr(0, end_of_line()).find(quoted ? '"' : '>', at_ + 1);
    if (close == std::string_view::npos) return false;
    add(quoted ? Directive::Kind::quoted_include : Directive::Kind::angled_include, at_, close + 1,
        joined(text_.substr(at_ + 1, close - at_ - 1)));
    at_ = close + 1;
    return true;
  }

  std::size_t end_of_line() const {
    std::size_t end = text_.find('\n', at_);
    while (end != std::string_view::npos && text_[end - 1] == '\\') end = text_.find('\n', end + 1);
    return std::min(end, text_.size());
  }

  static std::string joined(std::string_view text) {
    return replace_all(std::string(text), "\\\n", "");
  }

  /// In a directive, even a word may run over several lines.
  std::string joined_word() {
    std::string whole(word());
    while (!whole.empty() && peek() == '\\' && peek(1) == '\n') {
      at_ += 2;
      whole += word();
    }
    return whole;
  }

  void directive() {
    skip_blanks();
    const std::size_t begin = at_;
    const std::string keyword = joined_word();
    if (keyword == "include" || keyword == "import") {
      if (!header_name()) mentions_.computed_include = true;
    } else if (keyword == "define" || keyword == "undef") {
      const std::size_t end = at_;
      skip_blanks();
      const std::string macro = joined_word();
      add(Directive::Kind::redefinition, begin, end, macro);
      const auto tests_it = [&](const auto& condition) {
        return has_word(condition.second, macro);
      };
      directives_.back().force = conditions_.empty() ? Directive::Force::always
                                 : std::ranges::any_of(conditions_, tests_it)
                                     ? Directive::Force::guarded
                                     : Directive::Force::conditional;
      if (macro != "__has_include") note(macro);
    } else if (keyword.starts_with("if") || keyword.starts_with("elif")) {
      if (keyword[0] == 'i') ++depth_;
      // Sources nest a few deep, and the cap keeps one that does not from taking quadratic time.
      if (conditions_.size() < most_conditions)
        conditions_.emplace_back(
            depth_, text_.substr(at_, std::min(end_of_line() - at_, longest_condition)));
    } else if (keyword == "endif" && depth_ > 0) {
      while (!conditions_.empty() && conditions_.back().first == depth_) conditions_.pop_back();
      --depth_;
    }
  }

  void add(Directive::Kind kind, std::size_t begin, std::size_t end, std::string_view name) {
    directives_.push_back({kind, static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end),
                           std::string(name)});
    if (leading_ == nullptr) return;
    std::string& all = leading_->emplace_back();
    for (const auto& [depth, condition] : conditions_) all.append(condition).push_back(' ');
  }

  std::string_view text_;
  Mentions& mentions_;
  std::vector<std::string>* leading_;  ///< If wanted: the conditions that lead to each directive.
  std::size_t at_ = 0;
  std::vector<Directive> directives_;
  std::size_t depth_ = 0;  ///< How many #if are open.
  std::vector<std::pair<std::size_t, std::string_view>>
      conditions_;  ///< Theirs, with each one's depth.
};

}  // namespace

bool has_outside_comments(std::string_view text, std::string_view part) {
  if (memmem(text.data(), text.size(), part.data(), part.size()) == nullptr) return false;
  Mentions unused;
  return Lexer(text, unused).has_outside_comments(part);
}

std::vector<Directive> lex(std::string_view text, Mentions& mentions) {
  return Lexer(text, mentions).run();
}

std::vector<std::string> conditions_of(std::string_view text) {
  Mentions unused;
  std::vector<std::string> conditions;
  Lexer(text, unused, &conditions).run();
  return conditions;
}

}  // namespace ktune::detail
