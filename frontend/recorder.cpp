#include "frontend/recorder.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/Version.h>
#include <clang/Lex/MacroInfo.h>
#include <clang/Lex/Preprocessor.h>

#include "base/text.hpp"
#include "frontend/numbers.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::SourceLocation;

/// Whether it is the `alignas` of `__shared__ alignas(16) T x`. CUDA allows that order. Clang
/// objects, and reads on without the alignment, on which no fact about a kernel rests.
bool is_alignment_of_variable(const clang::SourceManager& sources, SourceLocation at) {
  const auto [file, offset] = sources.getDecomposedSpellingLoc(at);
  const std::string_view text = sources.getBufferData(file);
  const std::string_view before = trim(text.substr(0, offset));
  return text.substr(offset).starts_with("alignas") &&
         (before.ends_with("__shared__") || before.ends_with("__device__") ||
          before.ends_with("__constant__"));
}

/// Whether the byte lies in an #if or one of its kin.
bool is_in_condition(std::string_view text, std::size_t at) {
  std::size_t begin = text.rfind('\n', at);
  while (begin != std::string_view::npos && begin > 0 && text[begin - 1] == '\\')
    begin = text.rfind('\n', begin - 1);
  const std::string_view line = trim(text.substr(begin + 1, at - begin - 1));
  if (!line.starts_with('#') || line.find("//") != std::string_view::npos ||
      line.find("/*") != std::string_view::npos)
    return false;
  const std::string_view directive = trim(line.substr(1));
  return directive.starts_with("if") || directive.starts_with("elif");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): Clang's names.
class Recorder::Callbacks : public clang::PPCallbacks {
 public:
  Callbacks(Recorder& recorder, clang::Preprocessor& preprocessor)
      : recorder_(recorder),
        trace_(recorder.trace_),
        preprocessor_(preprocessor),
        sources_(preprocessor.getSourceManager()) {
    for (const Macro& macro : recorder.request_.macros) {
      macros_.emplace(name_of(macro), &macro);
      varies_ = varies_ || macro.varies;
    }
  }

  void FileChanged(SourceLocation at, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind kind, clang::FileID previous) override {
    watch_preamble(reason, reason == ExitFile ? sources_.getLocForStartOfFile(previous) : at);
    // The source starts with a #line. Clang enters it before the preamble too, but reads nothing.
    if (reason == RenameFile && place_of(sources_, at).path == interned(source_path))
      is_past_preamble_ = true;
    const std::string* path = reason == EnterFile ? place_of(sources_, at).path : nullptr;
    if (path == nullptr) return;
    if (const std::string name = path->substr(path->rfind('/') + 1); is_rewritten_name(name))
      trace_.headers_read.insert(name);
    if (kind == clang::SrcMgr::C_User) return;
    recorder_.libraries_.push_back(sources_.getFileID(at));
    for (const auto& [name, macro] : macros_) {
      const clang::IdentifierInfo* identifier = seen(name);
      if (identifier != nullptr && identifier->hasMacroDefinition())
        trace_.exposed.insert(macro->name);
    }
  }

  void InclusionDirective(SourceLocation hash, const clang::Token& keyword, llvm::StringRef name,
                          bool is_angled, clang::CharSourceRange, clang::OptionalFileEntryRef file,
                          llvm::StringRef, llvm::StringRef, const clang::Module*,
#if CLANG_VERSION_MAJOR >= 19
                          bool,
#endif
                          clang::SrcMgr::CharacteristicKind) override {
    const std::string* includer = place_of(sources_, hash).path;
    if (includer == nullptr) return;
    const auto next =
        clang::Lexer::findNextToken(keyword.getLocation(), sources_, preprocessor_.getLangOpts());
    const bool is_computed =
        next && next->is(clang::tok::raw_identifier) && is_users(sources_, hash);
    if (is_computed) {
      const bool is_header = includer->starts_with(unit_folder) && *includer != source_path &&
                             *includer != preamble_path;
      add_once(trace_.computed_includes,
               {is_header ? includer->substr(unit_folder.size()) : "", name.str()});
    }
    if (file || !trace_.missing_header.empty()) return;
    trace_.missing_header = is_angled ? '<' + name.str() + '>' : '"' + name.str() + '"';
    // A computed include may lead to a file of the user's that is not in the unit yet.
    recorder_.stopped_ = recorder_.request_.stops_at_missing_header && !is_computed;
  }

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* directive) override {
    const auto macro = macros_.find(std::string_view(name.getIdentifierInfo()->getName()));
    const clang::MacroInfo& info = *directive->getMacroInfo();
    if (macro == macros_.end() || !macro->second->is_asked || info.isFunctionLike() ||
        !is_users(sources_, name.getLocation()))
      return;
    std::string body;
    for (const clang::Token& token : info.tokens())
      body += (token.hasLeadingSpace() ? " " : "") + preprocessor_.getSpelling(token);
    trace_.definitions.emplace(
        macro->second->name,
        Trace::Definition{place_of(sources_, name.getLocation()),
                          line_of(sources_, name.getLocation()), std::string(trim(body))});
  }

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& definition,
                    clang::SourceRange, const clang::MacroArgs*) override {
    const auto macro = macros_.find(std::string_view(name.getIdentifierInfo()->getName()));
    if (macro != macros_.end())
      recorder_.uses_.emplace(line_of(sources_, name.getLocation()), macro->second->name);
    if (!is_recorded(name.getLocation())) return;
    const SourceLocation defined = definition.getMacroInfo()->getDefinitionLoc();
    if (!is_users(sources_, defined)) return;
    trace_.expansions.push_back({place_of(sources_, name.getLocation()),
                                 place_of(sources_, defined),
                                 name.getIdentifierInfo()->getName().str()});
  }

  void If(SourceLocation at, clang::SourceRange condition, ConditionValueKind) override {
    Elif(at, condition, CVK_NotEvaluated, at);
  }
  void Elif(SourceLocation at, clang::SourceRange condition, ConditionValueKind,
            SourceLocation first) override {
    if (is_recorded(at))
      conditions_[first].push_back(
          {place_of(sources_, at), place_of(sources_, condition.getEnd())});
  }
  void Endif(SourceLocation at, SourceLocation first) override {
    if (auto conditions = conditions_.extract(first))
      trace_.groups.push_back(
          {{place_of(sources_, first), place_of(sources_, at)}, std::move(conditions.mapped())});
  }
  void SourceRangeSkipped(clang::SourceRange range, SourceLocation) override {
    if (is_recorded(range.getBegin()))
      trace_.skipped.push_back(
          {place_of(sources_, range.getBegin()), place_of(sources_, range.getEnd())});
  }

 private:
  /// Null unless the preprocessor has met the name or made it.
  const clang::IdentifierInfo* seen(const std::string& name) const {
    const auto found = preprocessor_.getIdentifierTable().find(name);
    return found == preprocessor_.getIdentifierTable().end() ? nullptr : found->second;
  }

  void watch_preamble(FileChangeReason reason, SourceLocation file) {
    if (macros_.empty() || (reason != EnterFile && reason != ExitFile) ||
        place_of(sources_, file).path != interned(preamble_path))
      return;
    for (const auto& [name, macro] : macros_) {
      const clang::IdentifierInfo* identifier = seen(name);
      if (reason == EnterFile && identifier == nullptr) unseen_.insert(name);
      if (reason == ExitFile && identifier != nullptr && !identifier->hadMacroDefinition() &&
          unseen_.contains(name))
        trace_.undefined_in_preamble.insert(macro->name);
    }
  }

  /// Whether another configuration could make something else of the text there.
  bool is_recorded(SourceLocation at) const {
    return varies_ && is_past_preamble_ && is_users(sources_, at);
  }

  Recorder& recorder_;
  Trace& trace_;
  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  std::map<std::string, const Macro*, std::less<>> macros_;
  Words unseen_;  ///< The macros whose names had not come up before the preamble.
  std::map<SourceLocation, std::vector<Span>> conditions_;  ///< By their #if.
  bool varies_ = false;
  bool is_past_preamble_ = false;
};

std::unique_ptr<clang::PPCallbacks> Recorder::callbacks(clang::Preprocessor& preprocessor) {
  return std::make_unique<Callbacks>(*this, preprocessor);
}

void Recorder::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                const clang::Diagnostic& diagnostic) {
  if (level < clang::DiagnosticsEngine::Error) return;
  llvm::SmallString<128> message;
  const SourceLocation at = diagnostic.getLocation();
  if (!diagnostic.hasSourceManager() || at.isInvalid()) {
    diagnostic.FormatDiagnostic(message);
    complaint_ = message.str();
    return;
  }
  const clang::SourceManager& sources = diagnostic.getSourceManager();
  if (diagnostic.getID() == clang::diag::err_pp_include_too_deep && trace_.cycle.empty())
    trace_.cycle = line_of(sources, at);
  if (!is_users(sources, at) || line_of(sources, at).starts_with(probes_of_values)) return;
  if (diagnostic.getID() < clang::diag::DIAG_START_SEMA && is_alignment_of_variable(sources, at))
    return;
  // Every function is read as one for both sides, which Clang objects to if a kernel is declared
  // twice.
  if (diagnostic.getID() == clang::diag::err_attributes_are_not_compatible) return;
  diagnostic.FormatDiagnostic(message);
  trace_.errors.push_back({place_of(sources, at), line_of(sources, at), message.str().str(),
                           diagnostic.getID() < clang::diag::DIAG_START_SEMA});
}
// NOLINTEND(readability-identifier-naming)

void Recorder::finish(const clang::SourceManager& sources) {
  for (const Trace::Fault& fault : trace_.errors) {
    if (!fault.is_syntax) continue;
    for (auto use = uses_.lower_bound({fault.line, ""});
         use != uses_.end() && use->first == fault.line; ++use)
      trace_.misplaced.insert(use->second);
  }
  std::ranges::stable_sort(trace_.expansions, {}, &Trace::Expansion::place);
  std::set<const std::string*> seen;
  for (const clang::FileID file : libraries_) {
    const std::string* path = place_of(sources, sources.getLocForStartOfFile(file)).path;
    // ktune's own prelude precedes every macro.
    if (!seen.insert(path).second || path->ends_with("/.prelude")) continue;
    trace_.library_files.push_back(*path);
    const std::string_view text = sources.getBufferData(file);
    for (const Macro& macro : request_.macros) {
      const std::string name = name_of(macro);
      for (std::size_t at = 0; (at = text.find(name, at)) != std::string_view::npos;
           at += name.size()) {
        const std::size_t end = at + name.size();
        if ((at > 0 && is_word_character(text[at - 1])) ||
            (end < text.size() && is_word_character(text[end])))
          continue;
        trace_.named_by_libraries.insert(macro.name);
        if (is_in_condition(text, at)) trace_.tested_by_libraries.insert(macro.name);
      }
    }
  }
}

}  // namespace ktune::detail::frontend
