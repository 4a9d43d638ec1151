#pragma once

// Puts a request's macros into its unit, each where it is meant and nowhere else.

#include <map>
#include <optional>

#include "core/work/source/inspection.hpp"
#include "frontend/outline.hpp"

namespace ktune::detail::frontend {

/// Some bytes of a unit's file, as the request has it. File 0 is the source, and the headers
/// follow.
struct Origin {
  std::size_t file = 0;
  std::size_t begin = 0;
  std::size_t end = 0;

  friend auto operator<=>(const Origin&, const Origin&) = default;
};

/// How a number is written so that it has the type of the source's own value: 64 for 32U is 64U.
struct Literal {
  std::string suffix;
  bool is_real = false;
  bool is_own = false;  ///< It equals the source's own, which then stays as it is written.

  std::string spell(const std::string& value) const;
  friend bool operator==(const Literal&, const Literal&) = default;
};

/// How one macro reaches the source. It starts as a compiler's -D would have it, and changes as
/// parses show what else has the name. The source's own #define of it gets the value in any case.
struct Placement {
  enum class Scope : std::uint8_t {
    everywhere,
    undecided,   ///< Left out, to see what the source makes of the name.
    some_files,  ///< The source declares the name, so it is a macro only in `files`.
  };

  Scope scope = Scope::everywhere;
  bool is_for_libraries = false;  ///< A library's header tests it.
  bool is_hidden = false;         ///< A library's header has the name for something else.
  bool is_cleared = false;        ///< It was left out once, and is not what the errors come from.
  bool is_early = false;          ///< The preamble makes its name by pasting.
  Literal literal;
  std::set<std::size_t> files;
  std::set<Origin> initializers;  ///< Of the source's own constants, which get the value.

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// A file's text with changes, which remembers where the rest came from.
class EditedText {
 public:
  const std::string& text() const { return text_; }
  void add(std::string_view text) { text_ += text; }
  void copy(std::string_view from, std::size_t begin, std::size_t end);
  /// Nothing if ktune wrote that byte.
  std::optional<std::size_t> origin_of(std::size_t offset) const;

 private:
  struct Copied {
    std::size_t to, from, size;
  };
  std::string text_;
  std::vector<Copied> copies_;
};

/// A unit with its macros. The source is in three parts, as a ktune_compile_request has it.
struct Rendering {
  std::string first_macros;
  EditedText preamble;
  EditedText rest;
  std::map<std::size_t, EditedText> headers;  ///< Those that changed, by Origin::file.
  std::set<std::size_t> preamble_headers;     ///< Those that the preamble can include.
  bool is_settled = true;                     ///< No macro is undecided.
};

class Renderer {
 public:
  explicit Renderer(const InspectRequest& request);

  /// `placements` has one for each macro. `includes` go in front of the source.
  Rendering render(const std::vector<Placement>& placements, const std::string& includes);

  std::size_t file_count() const { return request_.unit.headers.size() + 1; }
  const std::string& text_of(std::size_t file) const;
  const Outline& outline_of(std::size_t file);
  /// Outside comments and strings.
  bool mentions(std::size_t file, const std::string& name);
  /// Whether any file has a #define that the macro replaces.
  bool is_set_by_source(const std::string& name);
  /// Where the source has its own #define, a header's with another body is about something else.
  bool replaces(std::size_t file, const Outline::Directive& directive, const std::string& name);
  /// Whether it is the source, or a header beside it that it includes, and so no library's.
  bool is_own(std::size_t file) const;
  bool has_typedef(const std::string& name);

 private:
  struct Edit {
    std::size_t begin, end;
    std::string text;
    bool adds_lines = false;
  };
  struct Preamble;
  class Pass;

  /// The headers that some text can include, on any branch.
  std::set<std::size_t> headers_behind(std::string_view text) const;

  const InspectRequest& request_;
  std::map<std::string, std::size_t, std::less<>> files_;  ///< The headers, by name.
  std::map<std::size_t, Outline> outlines_;
};

/// NVRTC has no push_macro, so a macro that is put aside has its value under a name with this.
inline constexpr std::string_view value_prefix = "__KTUNE_VALUE_";

/// The macro that keeps the body of a #define which was replaced.
inline std::string own_name(const Macro& macro) { return "__KTUNE_OWN_" + macro.name; }

/// "F" for the macro "F(x)".
inline std::string name_of(const Macro& macro) {
  return macro.name.substr(0, macro.name.find('('));
}

}  // namespace ktune::detail::frontend
