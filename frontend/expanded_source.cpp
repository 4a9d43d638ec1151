#include "frontend/expanded_source.hpp"

#include <clang/Basic/Version.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

using clang::SourceLocation;

// NOLINTBEGIN(readability-identifier-naming): Clang's names.
class ExpandedSource::Callbacks : public clang::PPCallbacks {
 public:
  explicit Callbacks(ExpandedSource& source)
      : source_(source), sources_(source.preprocessor_->getSourceManager()) {}

  void FileChanged(SourceLocation at, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind kind, clang::FileID) override {
    // Clang's own macros enter and leave by line markers, which open no file.
    if (sources_.getFileID(at) == source_.preprocessor_->getPredefinesFileID() &&
        source_.library_depth_ == 0)
      return;
    if (reason == EnterFile && (source_.library_depth_ > 0 || clang::SrcMgr::isSystem(kind)))
      ++source_.library_depth_;
    if (reason == ExitFile && source_.library_depth_ > 0) --source_.library_depth_;
  }

  void InclusionDirective(SourceLocation hash, const clang::Token&, llvm::StringRef name, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef file, llvm::StringRef,
                          llvm::StringRef, const clang::Module*,
#if CLANG_VERSION_MAJOR >= 19
                          bool,
#endif
                          clang::SrcMgr::CharacteristicKind kind) override {
    // Headers such as ".prelude" are for Clang alone.
    const bool is_for_clang = name.front() == '.' && !name.contains('/');
    if ((!file || clang::SrcMgr::isSystem(kind)) && !is_for_clang)
      source_.add_directive(fmt::format("#include <{}>", name.str()), hash);
  }

  /// A plugin looks for these, since installing the header changes the code.
  void HasInclude(SourceLocation at, llvm::StringRef name, bool, clang::OptionalFileEntryRef,
                  clang::SrcMgr::CharacteristicKind) override {
    source_.add_directive(fmt::format("#if __has_include(<{}>)\n#endif", name.str()), at);
  }

  void PragmaDirective(SourceLocation at, clang::PragmaIntroducerKind) override {
    // The lexer stands after the word "pragma", or at the start of a _Pragma's text.
    const auto* lexer = static_cast<clang::Lexer*>(source_.preprocessor_->getCurrentLexer());
    if (lexer == nullptr) return;
    const std::string_view rest = lexer->getBufferLocation();
    std::string words;
    clang::Lexer raw(SourceLocation(), source_.preprocessor_->getLangOpts(), rest.data(),
                     rest.data(), rest.data() + rest.size());
    raw.setParsingPreprocessorDirective(true);
    for (clang::Token token; !raw.LexFromRawLexer(token) || token.isNot(clang::tok::eof);) {
      if (token.is(clang::tok::eod)) break;
      words.append(token.hasLeadingSpace() ? " " : "")
          .append(raw.getBufferLocation() - token.getLength(), token.getLength());
    }
    // Those two are out of place in a main file.
    const std::string pragma = replace_all(std::string(trim(words)), "\\\n", "");
    if (pragma != "once" && !pragma.ends_with("system_header"))
      source_.add_directive("#pragma " + pragma, at);
  }

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    const clang::MacroInfo& macro = *directive->getMacroInfo();
    const auto range = clang::CharSourceRange::getTokenRange(macro.getDefinitionLoc(),
                                                             macro.getDefinitionEndLoc());
    const auto& options = source_.preprocessor_->getLangOpts();
    source_.add_directive("#define " + clang::Lexer::getSourceText(range, sources_, options).str(),
                          name.getLocation());
  }

  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition&,
                      const clang::MacroDirective*) override {
    source_.add_directive("#undef " + name.getIdentifierInfo()->getName().str(),
                          name.getLocation());
  }

 private:
  ExpandedSource& source_;
  const clang::SourceManager& sources_;
};
// NOLINTEND(readability-identifier-naming)

/// Puts each piece on the line that it came from, and in its column while there is room.
class ExpandedSource::Printer {
 public:
  void add_line(const std::string& line, const Position& position) {
    if (column_ > 1) end_line();
    move_to(position);
    write(line);
    end_line();
  }

  void add(const Token& token) {
    if (token.is_macro) {
      add_line(fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}", token.text), token.position);
    }
    move_to(token.position);
    // Tokens that touch in the source are safe side by side, unless one of them was edited.
    const bool may_touch =
        token.is_plain && !token.follows_space && token.before.empty() && &token - 1 == unedited_;
    const unsigned least = column_ == 1 || may_touch ? 0 : 1;
    write(std::string(std::max(column_ + least, token.position.column) - column_, ' '));
    write(token.before);
    write(token.before.empty() ? token.text : ' ' + token.text);
    write(token.after.empty() ? "" : ' ' + token.after);
    unedited_ = token.is_plain && token.after.empty() ? &token : nullptr;
    if (token.is_macro)
      add_line(fmt::format("#pragma pop_macro(\"{}\")", token.text), token.position);
  }

  std::string text;

 private:
  void move_to(const Position& position) {
    constexpr unsigned most_blank_lines = 8;
    if (position.file == file_ && position.line >= line_ &&
        position.line <= line_ + most_blank_lines) {
      while (line_ < position.line) end_line();
      return;
    }
    if (column_ > 1) end_line();
    file_ = position.file;
    line_ = position.line;
    text += fmt::format("#line {} \"{}\"\n", line_,
                        replace_all(replace_all(*file_, "\\", "\\\\"), "\"", "\\\""));
  }
  void write(const std::string& piece) {
    text += piece;
    line_ += static_cast<unsigned>(std::ranges::count(piece, '\n'));
    column_ += static_cast<unsigned>(piece.size());
  }
  void end_line() {
    write("\n");
    column_ = 1;
  }

  const std::string* file_ = nullptr;
  unsigned line_ = 0, column_ = 1;
  const Token* unedited_ = nullptr;  ///< The last one, if it was written as the source has it.
};

void ExpandedSource::watch(clang::Preprocessor& preprocessor) {
  preprocessor_ = &preprocessor;
  preprocessor.addPPCallbacks(std::make_unique<Callbacks>(*this));
  preprocessor.setTokenWatcher([this](const clang::Token& token) { add(token); });
}

ExpandedSource::Position ExpandedSource::position_of(SourceLocation at) const {
  const clang::PresumedLoc presumed = preprocessor_->getSourceManager().getPresumedLoc(at);
  const Position* last = tokens_.empty() ? nullptr : &tokens_.back().position;
  const bool is_same_file = last != nullptr && *last->file == presumed.getFilename();
  return {is_same_file ? last->file : interned(presumed.getFilename()), presumed.getLine(),
          presumed.getColumn()};
}

void ExpandedSource::add(const clang::Token& token) {
  if (library_depth_ > 0 || token.isAnnotation() || token.isOneOf(clang::tok::eof, clang::tok::eod))
    return;
  const clang::IdentifierInfo* name = token.getIdentifierInfo();
  indices_[token.getLocation()] = tokens_.size();
  tokens_.push_back({.text = preprocessor_->getSpelling(token),
                     .location = token.getLocation(),
                     .position = position_of(token.getLocation()),
                     .kind = token.getKind(),
                     .is_macro = name != nullptr && name->hasMacroDefinition(),
                     .is_plain = token.getLocation().isFileID(),
                     .follows_space = token.hasLeadingSpace() || token.isAtStartOfLine() ||
                                      token.hasLeadingEmptyMacro()});
}

void ExpandedSource::add_directive(const std::string& line, SourceLocation at) {
  const clang::SourceManager& sources = preprocessor_->getSourceManager();
  if (library_depth_ == 0 && at.isValid() &&
      sources.getFileID(sources.getExpansionLoc(at)) != preprocessor_->getPredefinesFileID())
    directives_.push_back({tokens_.size(), line, position_of(at)});
}

std::optional<std::size_t> ExpandedSource::index_of(SourceLocation at) const {
  if (at.isInvalid()) return std::nullopt;
  if (const auto found = indices_.find(at); found != indices_.end()) return found->second;
  // The parser cuts a ">>" that ends template arguments in two.
  const clang::SourceManager& sources = preprocessor_->getSourceManager();
  for (const SourceLocation whole :
       {at.getLocWithOffset(-1),
        at.isMacroID() ? sources.getImmediateExpansionRange(at).getBegin() : at}) {
    const auto found = indices_.find(whole);
    if (found != indices_.end() && spelling(found->second).starts_with(">>")) return found->second;
  }
  return std::nullopt;
}

std::optional<ExpandedSource::Range> ExpandedSource::range_of(clang::SourceRange range) const {
  const std::optional<std::size_t> first = index_of(range.getBegin()),
                                   last = index_of(range.getEnd());
  if (!first || !last || *first > *last) return std::nullopt;
  return Range{*first, *last};
}

clang::tok::TokenKind ExpandedSource::kind(std::size_t at) const {
  return at < size() ? tokens_[at].kind : clang::tok::eof;
}

void ExpandedSource::replace(std::size_t at, std::string text) {
  tokens_[at].text = std::move(text);
  tokens_[at].is_plain = tokens_[at].is_macro = false;
}

void ExpandedSource::erase(Range range) {
  // Any other pragma belongs to the statement after it.
  std::erase_if(directives_, [&](const Directive& directive) {
    return directive.next_token > range.first && directive.next_token <= range.last &&
           directive.line.starts_with("#pragma") && !has_word(directive.line, "pack") &&
           directive.line.find("_macro") == std::string::npos;
  });
  for (std::size_t at = range.first; at <= range.last; ++at) {
    Token& token = tokens_[at];
    token.text = token.before = token.after = "";
    token.is_plain = token.is_macro = false;
  }
}

std::string ExpandedSource::take(Range range) {
  std::string text;
  for (std::size_t at = range.first; at <= range.last; ++at)
    text += fmt::format(" {} {} {}", tokens_[at].before, tokens_[at].text, tokens_[at].after);
  erase(range);
  return text;
}

std::size_t ExpandedSource::partner_of(std::size_t at) const {
  namespace tok = clang::tok;
  for (int depth = 0; at + 1 < size(); ++at) {
    depth += contains(std::array{tok::l_paren, tok::l_square, tok::l_brace}, kind(at)) ? 1 : 0;
    depth -= contains(std::array{tok::r_paren, tok::r_square, tok::r_brace}, kind(at)) ? 1 : 0;
    if (depth <= 0) break;
  }
  return at;
}

void ExpandedSource::wrap(Range range, const std::string& before, const std::string& after) {
  tokens_[range.first].before.insert(0, before);
  tokens_[range.last].after += after;
}

std::string ExpandedSource::text() const {
  Printer printer;
  auto directive = directives_.begin();
  for (std::size_t at = 0; at <= size(); ++at) {
    for (; directive != directives_.end() && directive->next_token == at; ++directive)
      printer.add_line(directive->line, directive->position);
    if (at == size()) break;
    const Token& token = tokens_[at];
    if (!token.text.empty() || !token.before.empty() || !token.after.empty()) printer.add(token);
  }
  return printer.text + '\n';
}

}  // namespace ktune::detail::frontend
