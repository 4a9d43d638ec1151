#include "core/translate/preprocess/preprocessor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.hpp"
#include "core/translate/preprocess/condition.hpp"
#include "core/translate/preprocess/macros.hpp"

namespace ktune::detail::translate {
namespace {

constexpr std::size_t most_include_depth = 200;
constexpr std::size_t most_inclusions = 100'000;

class Preprocessor {
 public:
  explicit Preprocessor(const Unit& unit) : unit_(unit) {}

  Preprocessed run(std::string_view built_in) {
    read({"<built-in>", "#define __LINE__\n#define __FILE__\n#define __has_include\n"});
    read({"<built-in>", std::string(built_in)});
    read({"<source>", unit_.source});
    flush();
    return std::move(result_);
  }

 private:
  /// An #if that has not ended.
  struct Branch {
    Place place;
    bool is_live = false;
    bool is_settled = false;  ///< No later branch of it can be live.
  };
  struct OpenFile {
    std::string name;
    std::string_view shown;
    std::uint32_t line_shift = 0;  ///< Modulo 2^32.
    std::vector<Branch> branches;

    bool is_live() const { return branches.empty() || branches.back().is_live; }
  };

  std::string_view keep(const std::string& name) { return *result_.files.insert(name).first; }

  void read(const UnitFile& source) {
    OpenFile file{source.name, keep(source.name)};
    Tokens tokens = split_tokens(source.text);
    for (std::size_t first = 0, end = 0; first < tokens.size(); first = end) {
      end = end_of_line(tokens, first);
      const auto line = std::span(tokens).subspan(first, end - first);
      for (Token& token : line) token.place = {file.shown, token.place.line + file.line_shift};
      if (line[0] != "#") {
        if (file.is_live()) text_.insert(text_.end(), line.begin(), line.end());
      } else if (line.size() > 1 && !follow_branch(line[1], line.subspan(2), file) &&
                 file.is_live()) {
        obey(line[1], line.subspan(2), file);
      }
    }
    if (!file.branches.empty()) fail(file.branches.back().place, "this #if has no #endif");
  }

  /// Returns whether the directive is one of the #if family.
  bool follow_branch(const Token& keyword, TokenSpan rest, OpenFile& file) {
    if (keyword == "if" || keyword == "ifdef" || keyword == "ifndef") {
      file.branches.push_back({keyword.place, false, !file.is_live()});
    } else if (keyword != "elif" && keyword != "else" && keyword != "endif") {
      return false;
    } else if (file.branches.empty()) {
      fail(keyword.place, fmt::format("this #{} has no #if", keyword.text));
    }
    if (keyword == "endif") {
      file.branches.pop_back();
      return true;
    }
    Branch& branch = file.branches.back();
    branch.is_live = !branch.is_settled && (keyword == "else" || holds(keyword, rest, file));
    branch.is_settled = branch.is_settled || branch.is_live;
    return true;
  }

  bool holds(const Token& keyword, TokenSpan rest, const OpenFile& file) {
    if (rest.empty()) fail(keyword.place, fmt::format("this #{} tests nothing", keyword.text));
    if (keyword.text.ends_with("def"))
      return macros_.is_defined(rest[0].text) == (keyword == "ifdef");
    Tokens tokens;
    for (std::size_t at = 0; at < rest.size(); ++at) {
      if (rest[at] != "defined" && rest[at] != "__has_include") {
        tokens.push_back(rest[at]);
        continue;
      }
      const bool enclosed = at + 1 < rest.size() && rest[at + 1] == "(";
      TokenSpan operand = rest.subspan(at + (enclosed ? 2 : 1));
      const std::size_t length =
          enclosed ? std::ranges::find(operand, ")", &Token::text) - operand.begin() : 1;
      if (length == 0 || length + (enclosed ? 1 : 0) > operand.size()) {
        fail(keyword.place, fmt::format("{} needs a name", rest[at].text));
      }
      operand = operand.first(length);
      const bool value = rest[at] == "defined"
                             ? macros_.is_defined(operand[0].text)
                             : find(header_name(operand, keyword.place), file).has_value();
      tokens.push_back({Token::Kind::number, value ? "1" : "0"});
      at += length + (enclosed ? 2 : 0);
    }
    return evaluate_condition(macros_.expand(tokens), keyword.place);
  }

  void obey(const Token& keyword, TokenSpan rest, OpenFile& file) {
    // Text is expanded as late as possible, since an #if may lie among a macro's arguments.
    flush();
    if (keyword == "define") {
      macros_.define(rest, keyword.place);
    } else if (keyword == "undef" && !rest.empty()) {
      macros_.undefine(rest[0].text);
    } else if (keyword == "include") {
      include(header_name(rest, keyword.place), keyword.place, file);
    } else if (keyword == "line") {
      renumber(macros_.expand(rest), keyword.place, file);
    } else if (keyword.kind == Token::Kind::number) {
      renumber({&keyword, rest.size() + 1}, keyword.place, file);
    } else if (keyword == "pragma" && !rest.empty() && rest[0] == "once") {
      read_once_.insert(file.name);
    } else if (keyword == "pragma") {
      add_pragma(rest, keyword.place);
    } else if (keyword == "error") {
      fail(keyword.place, spell(rest));
    } else if (keyword != "warning") {
      fail(keyword.place, fmt::format("#{} is not a directive", keyword.text));
    }
  }

  void renumber(TokenSpan rest, const Place& place, OpenFile& file) {
    if (rest.empty() || rest[0].kind != Token::Kind::number) fail(place, "#line needs a number");
    file.line_shift += static_cast<std::uint32_t>(std::strtoul(rest[0].text.c_str(), nullptr, 10)) -
                       (place.line + 1);
    if (rest.size() > 1 && rest[1].kind == Token::Kind::string)
      file.shown = keep(unquoted(rest[1]));
  }

  static std::string unquoted(const Token& token) {
    return token.text.substr(1, token.text.size() - 2);
  }

  std::string header_name(TokenSpan written, const Place& place) {
    const Tokens tokens = !written.empty() && written[0].kind == Token::Kind::word
                              ? macros_.expand(written)
                              : Tokens(written.begin(), written.end());
    if (!tokens.empty() && tokens[0].kind == Token::Kind::string) return unquoted(tokens[0]);
    if (tokens.size() < 3 || tokens.front() != "<" || tokens.back() != ">") {
      fail(place, "a header's name needs quotes or angle brackets");
    }
    return spell(TokenSpan(tokens).subspan(1, tokens.size() - 2));
  }

  std::optional<UnitFile> find(const std::string& name, const OpenFile& includer) const {
    const auto header = std::ranges::find(unit_.headers, name, &UnitFile::name);
    if (header != unit_.headers.end()) return *header;
    std::vector<std::string> folders = unit_.include_folders;
    if (includer.name.starts_with('/'))
      folders.insert(folders.begin(), fs::path(includer.name).parent_path());
    for (const std::string& folder : folders) {
      const std::string path = absolute_path(fs::path(folder) / name);
      if (auto contents = try_read_file(path))
        return UnitFile{path, normalize_text(std::move(contents->bytes), path)};
    }
    return std::nullopt;
  }

  void include(const std::string& name, const Place& place, const OpenFile& includer) {
    const std::optional<UnitFile> header = find(name, includer);
    if (!header) fail(place, fmt::format("'{}' file not found", name));
    if (++depth_ > most_include_depth)
      fail(place, fmt::format("#include is nested more than {} deep", most_include_depth));
    if (++inclusions_ > most_inclusions)
      fail(place, fmt::format("headers are included more than {} times", most_inclusions));
    if (!read_once_.contains(header->name)) read(*header);
    --depth_;
  }

  void add_pragma(TokenSpan rest, const Place& place) {
    if (rest.empty()) return;
    if (rest[0] == "push_macro" || rest[0] == "pop_macro")
      fail(place, fmt::format("#pragma {} cannot be translated", rest[0].text));
    const std::string text =
        rest[0] == "unroll" ? "unroll " + spell(macros_.expand(rest.subspan(1))) : spell(rest);
    result_.tokens.push_back({Token::Kind::pragma, text, place});
  }

  void flush() {
    const Tokens tokens = macros_.expand(text_);
    text_.clear();
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      check_length(result_.tokens, tokens[at].place);
      if (tokens[at] == "_Pragma" && at + 3 < tokens.size() &&
          tokens[at + 2].kind == Token::Kind::string) {
        add_pragma(split_tokens(unquoted(tokens[at + 2])), tokens[at].place);
        at += 3;
      } else {
        result_.tokens.push_back(tokens[at]);
      }
    }
  }

  const Unit& unit_;
  Macros macros_;
  Tokens text_;  ///< Read, and not yet expanded.
  std::set<std::string> read_once_;
  std::size_t depth_ = 0;
  std::size_t inclusions_ = 0;
  Preprocessed result_;
};

}  // namespace

Preprocessed preprocess(std::string_view built_in, const Unit& unit) {
  return Preprocessor(unit).run(built_in);
}

}  // namespace ktune::detail::translate
