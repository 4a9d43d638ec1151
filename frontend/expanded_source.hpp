#pragma once

#include <clang/Basic/SourceLocation.h>
#include <clang/Basic/TokenKinds.h>
#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <string>
#include <vector>

namespace clang {
class Preprocessor;
class Token;
}  // namespace clang

namespace ktune::detail::frontend {

/// The user's files as Clang's parser got them: one run of tokens, with macros expanded. Each node
/// of the tree stands on tokens of its own here, so it can be edited even if a macro made it.
/// The text keeps the files' names and lines, the pragmas, the #include of each library, and for
/// those libraries each #define and #undef.
class ExpandedSource {
 public:
  /// Both ends are included.
  struct Range {
    std::size_t first, last;
  };

  /// Call it before the parse, which must load no precompiled header.
  void watch(clang::Preprocessor& preprocessor);

  std::size_t size() const { return tokens_.size(); }
  /// Nothing for a token of a library's.
  std::optional<std::size_t> index_of(clang::SourceLocation at) const;
  std::optional<Range> range_of(clang::SourceRange range) const;
  /// It is tok::eof beyond either end.
  clang::tok::TokenKind kind(std::size_t at) const;
  clang::SourceLocation location(std::size_t at) const { return tokens_[at].location; }
  /// With any replacement, and without what is inserted.
  const std::string& spelling(std::size_t at) const { return tokens_[at].text; }

  /// The bracket that closes the one at `at`. For any other token, `at` itself.
  std::size_t partner_of(std::size_t at) const;

  // Edits must add no lines.
  void replace(std::size_t at, std::string text);
  /// Also drops what was inserted there.
  void erase(Range range);
  /// Erases the tokens, and returns their edited text.
  std::string take(Range range);
  /// A later wrap goes around an earlier one, so wrap the inner nodes first.
  void wrap(Range range, const std::string& before, const std::string& after);
  /// Adds a line such as "#warning ..." after the tokens that have been read so far.
  void add_directive(const std::string& line, clang::SourceLocation at);

  std::string text() const;

 private:
  struct Position {
    const std::string* file = nullptr;
    unsigned line = 0, column = 0;
  };
  struct Token {
    std::string text, before, after;
    clang::SourceLocation location;
    Position position;
    clang::tok::TokenKind kind;
    bool is_macro = false;  ///< It names a macro that was not expanded, and must not be later.
    bool is_plain = false;  ///< No macro made it, and it was not replaced.
    bool follows_space = false;
  };
  struct Directive {
    std::size_t next_token;
    std::string line;
    Position position;
  };
  class Callbacks;
  class Printer;

  Position position_of(clang::SourceLocation at) const;
  void add(const clang::Token& token);

  clang::Preprocessor* preprocessor_ = nullptr;
  int library_depth_ = 0;
  std::vector<Token> tokens_;
  std::vector<Directive> directives_;
  llvm::DenseMap<clang::SourceLocation, std::size_t> indices_;
};

}  // namespace ktune::detail::frontend
