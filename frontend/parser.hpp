#pragma once

#include <functional>
#include <map>
#include <set>

#include "frontend/invocation.hpp"
#include "frontend/macros.hpp"

namespace ktune::detail::frontend {

inline constexpr std::string_view preamble_path = "/ktune-unit/.preamble";

/// A byte of a file as Clang was given it. Inside a macro, it is that of the macro's use.
struct Place {
  const std::string* path =
      nullptr;  ///< One object for each file, for as long as the worker lives.
  unsigned offset = 0;

  friend auto operator<=>(const Place&, const Place&) = default;
};

struct Span {
  Place begin;
  Place end;

  bool contains(Place place) const { return begin <= place && place <= end; }
};

/// What happened on the way to a syntax tree and is not in it. Unless said otherwise, it covers
/// the user's files only.
struct Trace {
  struct Fault {
    Place place;
    std::string line;  ///< "k.cu:3"
    std::string message;
    bool is_syntax = false;
  };
  struct Expansion {
    Place place;
    Place definition;
    std::string name;
  };
  struct Definition {
    Place place;
    std::string line;
    std::string body;
  };
  /// An #if with its #elif.
  struct Group {
    Span whole;
    std::vector<Span> conditions;
  };

  std::vector<Fault> errors;
  std::string cycle;  ///< The line where includes were nested too deeply, in any file.
  std::string missing_header;
  std::vector<ComputedInclude> computed_includes;
  std::vector<std::string> library_files;
  Words headers_read;         ///< The unit's, by their names in it.
  Words exposed;              ///< The request's macros that were defined while a library was read.
  Words tested_by_libraries;  ///< Those that any library read has in a condition, on any branch.
  Words named_by_libraries;
  Words undefined_in_preamble;                         ///< Those whose names came up there.
  std::multimap<std::string, Definition> definitions;  ///< Of those that were asked for.
  Words misplaced;  ///< Those that were expanded on a line with an error of syntax.
  // After the preamble only, since that is the same in every configuration:
  std::vector<Expansion> expansions;  ///< In the order of their places.
  std::vector<Group> groups;
  std::vector<Span> skipped;
  // Filled in by whoever reads the preamble's tree:
  bool has_kernels = false;
  std::string host_code;
  std::vector<std::string> assembly;
};

/// A syntax tree, while it lives.
struct Parsed {
  clang::CompilerInstance& compiler;
  const InspectRequest& request;
  Trace& trace;
  const Files& files;
  /// The preamble was read earlier and has no kernel, so its declarations need not be loaded.
  bool skips_preamble = false;
};

/// The same string object for the same path.
const std::string* interned(std::string_view path);

/// Runs Clang. It keeps the last preamble that was worth it as a precompiled header.
class Parser {
 public:
  using Reader = std::function<void(const Parsed&)>;

  explicit Parser(const std::string& scratch) : precompiled_path_(scratch + "/preamble.pch") {}

  /// Parses the rendering with `tail` after it, and calls `read`, unless it stopped at a missing
  /// header. If it parses the preamble alone first, it calls `read_preamble`.
  Trace parse(const InspectRequest& request, const Setup& setup, const Rendering& rendering,
              const std::string& tail, const Reader& read_preamble, const Reader& read);

 private:
  std::string precompiled_path_;
  Digest last_key_;
  std::optional<Trace> precompiled_;  ///< Of the preamble with that key.
  Digest stamp_;                      ///< Of its libraries' files.
};

}  // namespace ktune::detail::frontend
