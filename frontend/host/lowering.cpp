#include "frontend/host/lowering.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>

#include "base/memory_limit.hpp"
#include "base/text.hpp"
#include "frontend/host/host_code.hpp"
#include "frontend/host/keywords.hpp"
#include "frontend/host/library.hpp"
#include "frontend/host/loops/splitter.hpp"
#include "frontend/host/ordering.hpp"

namespace ktune::detail::frontend::host {
namespace {

struct ClangError {
  clang::SourceLocation at;
  std::string message;
};

class ErrorList : public clang::DiagnosticConsumer {
 public:
  explicit ErrorList(ExpandedSource& source) : source_(source) {}

  // NOLINTNEXTLINE(readability-identifier-naming): Clang's name.
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    namespace diag = clang::diag;
    const unsigned id = diagnostic.getID();
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    if (id == diag::pp_hash_warning)
      source_.add_directive("#warning " + message.str().str(), diagnostic.getLocation());
    if (id == diag::err_template_param_shadow) {
      hiding.insert(diagnostic.getLocation());
      return;
    }
    // The real compiler passes over #pragma unroll.
    if (level < clang::DiagnosticsEngine::Error || id == diag::err_pragma_loop_precedes_nonloop ||
        id == diag::err_pragma_loop_compatibility)
      return;
    errors.push_back({diagnostic.getLocation(), message.str().str()});
    const bool is_users_text = !diagnostic.hasSourceManager() ||
                               is_users(diagnostic.getSourceManager(), diagnostic.getLocation());
    if (id < diag::DIAG_START_PARSE && !is_of_syntax(diagnostic) &&
        (is_users_text || id == diag::err_pp_hash_error) && lost_text.empty())
      lost_text = errors.back().message;
    has_lost_braces |= id == diag::err_function_definition_not_allowed;
  }

  std::vector<ClangError> errors;
  std::string lost_text;  ///< An error of the preprocessor's, after which tokens may be missing.
  bool has_lost_braces = false;
  std::set<clang::SourceLocation> hiding;  ///< Declarations with the name of a template parameter.

 private:
  /// The parser shares some messages with the preprocessor, and gives them for host code whose
  /// types it does not know. Its own are at or just after a token that it was given.
  bool is_of_syntax(const clang::Diagnostic& diagnostic) const {
    namespace diag = clang::diag;
    constexpr unsigned shared[] = {diag::err_expected, diag::err_expected_after,
                                   diag::err_expected_either, diag::err_expected_namespace_name};
    const clang::SourceLocation at = diagnostic.getLocation();
    if (!contains(shared, diagnostic.getID()) || at.isInvalid() ||
        errors.back().message == "expected '}'")
      return false;
    return source_.index_of(at) ||
           source_.index_of(clang::Lexer::GetBeginningOfToken(
               at.getLocWithOffset(-1), diagnostic.getSourceManager(), clang::LangOptions()));
  }

  ExpandedSource& source_;
};

/// Only the parts that the source may need, since each takes time to read.
std::string runtime_for(const LowerRequest& request) {
  const Unit& unit = request.unit;
  const auto is_mentioned = [&](const std::string& word) {
    const auto has_it = [&](const UnitFile& header) {
      return header.text.find(word) != std::string::npos;
    };
    return !unit.include_folders.empty() || unit.source.find(word) != std::string::npos ||
           std::ranges::any_of(unit.headers, has_it);
  };
  std::string text = "#line 1 \"<runtime>\"\n";
  for (const UnitFile& part : request.environment.lowering_parts) {
    if (part.name.empty() || std::ranges::any_of(split(part.name, ' '), is_mentioned))
      text += part.text;
  }
  return text;
}

/// CUDA allows `__shared__ alignas(16) T x`, where C++ takes only an attribute in GNU's form.
std::string with_gnu_alignments(std::string text) {
  for (std::size_t at = 0; (at = text.find("alignas", at)) != std::string::npos; ++at) {
    const std::string_view before = trim(std::string_view(text).substr(0, at));
    if (before.ends_with("__shared__") || before.ends_with("__device__") ||
        before.ends_with("__constant__"))
      text.insert(at, "__ktune_");
  }
  return text;
}

/// The steps from one tree to its Lowering.
class Lowerer {
 public:
  Lowerer(clang::CompilerInstance& compiler, ExpandedSource& source, const ErrorList& errors)
      : compiler_(compiler),
        sources_(compiler.getSourceManager()),
        source_(source),
        errors_(errors),
        analysis_(compiler.getASTContext(), error_places()),
        declarations_(
            top_declarations(compiler.getASTContext().getTranslationUnitDecl()->decls())) {}

  Lowering run(std::size_t count) {
    const std::vector<const clang::FunctionDecl*> kernels = find_kernels(count);
    std::vector<std::size_t> wrong_tokens;
    std::vector<const ClangError*> errors;  // The one at each of those.
    for (const ClangError& error : errors_.errors) {
      const auto at = token_near(error.at);
      if (!at) continue;
      wrong_tokens.push_back(*at);
      errors.push_back(&error);
    }
    // A brace too few would make the kernels after it part of some function that is dropped.
    const bool has_kernels = count > 0 || has_token(clang::tok::lesslessless);
    if (has_kernels && !errors_.has_lost_braces)
      drop_host_code({declarations_, analysis_, wrong_tokens, !contains(kernels, nullptr)},
                     source_);
    const std::string complaint = first_error_left(errors, wrong_tokens);

    Lowering lowering;
    Splitter splitter(compiler_.getASTContext(), analysis_, source_);
    bool may_wait = !complaint.empty();
    for (std::size_t index = 0; index < count; ++index) {
      LoweredKernel& lowered = lowering.kernels.emplace_back();
      lowered.obstacle = "Clang cannot read it (" + complaint + ")";
      if (kernels[index] == nullptr) continue;
      describe(*kernels[index], lowered);
      may_wait |= lowered.waits;
      if (!complaint.empty()) continue;
      try {
        splitter.split(*kernels[index], index);
        lowered.obstacle.clear();
      } catch (const Refusal& refusal) {
        lowered.obstacle = refusal.what();
      }
    }
    const std::string variables = rewrite_keywords(declarations_, may_wait, sources_, source_);
    rename_hiding_variables(declarations_, errors_.hiding, source_);
    lowering.failure = keep_orders(analysis_, source_);
    lowering.loops = splitter.finish();
    lowering.source = source_.text() + undefine_macros() + variables;
    if (!complaint.empty() && has_token(clang::tok::kw_volatile)) {
      lowering.failure = complaint +
                         "\nnote: Clang must be able to read a source with volatile memory, to "
                         "keep the lanes of a warp in step";
    }
    return lowering;
  }

 private:
  std::vector<Place> error_places() const {
    std::vector<Place> places;
    places.reserve(errors_.errors.size());
    for (const ClangError& error : errors_.errors) places.push_back(place_of(sources_, error.at));
    return places;
  }

  /// An error may point just past a token.
  std::optional<std::size_t> token_near(clang::SourceLocation at) const {
    if (const auto exact = source_.index_of(at)) return exact;
    if (!is_users(sources_, at)) return std::nullopt;
    const Place place = place_of(sources_, at);
    std::optional<std::size_t> last;
    for (std::size_t index = 0; index < source_.size(); ++index) {
      const Place other = place_of(sources_, source_.location(index));
      if (other.path == place.path && other.offset <= place.offset) last = index;
    }
    return last;
  }

  /// Also has the analysis reach all that they and the device's variables need.
  std::vector<const clang::FunctionDecl*> find_kernels(std::size_t count) {
    std::vector<const clang::FunctionDecl*> kernels(count);
    for (const clang::Decl* declaration : declarations_) {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
      if (variable == nullptr) continue;
      llvm::StringRef name = identifier_of(*variable);
      std::size_t index = 0;
      const bool is_entry =
          name.consume_front("__ktune_kernel_") && !name.getAsInteger(10, index) && index < count;
      if (mark_on(*variable, "ktune_device") != nullptr) analysis_.reach(*variable);
      const bool is_valid =
          is_entry && variable->hasInit() && !variable->getInit()->containsErrors();
      const clang::APValue* value = is_valid ? variable->evaluateValue() : nullptr;
      if (value == nullptr || !value->isLValue()) continue;
      const auto* kernel = llvm::dyn_cast_or_null<clang::FunctionDecl>(
          value->getLValueBase().dyn_cast<const clang::ValueDecl*>());
      if (kernel == nullptr || !kernel->hasBody(kernel)) continue;
      kernels[index] = kernel;
      analysis_.reach_entry(*variable, *kernel);
    }
    return kernels;
  }

  void describe(const clang::FunctionDecl& kernel, LoweredKernel& lowered) {
    lowered.waits =
        (analysis_.effects_of(kernel) & (effect::waits | effect::in_step | effect::unread)) != 0;
    const clang::AnnotateAttr* bounds = mark_on(kernel, "ktune_bounds");
    if (bounds != nullptr && bounds->args_size() > 0)
      lowered.max_threads = count_of(*bounds->args_begin(), compiler_.getASTContext());
  }

  std::string first_error_left(const std::vector<const ClangError*>& errors,
                               const std::vector<std::size_t>& tokens) const {
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (!source_.spelling(tokens[i]).empty())
        return line_of(sources_, errors[i]->at) + ": error: " + errors[i]->message;
    }
    return {};
  }

  /// Outside the preludes of ktune itself.
  bool has_token(clang::tok::TokenKind kind) const {
    for (std::size_t at = 0; at < source_.size(); ++at) {
      if (source_.kind(at) == kind && !source_.spelling(at).empty() &&
          is_in_users_text(sources_, source_.location(at)))
        return true;
    }
    return false;
  }

  /// What follows the source is written in plain names.
  std::string undefine_macros() const {
    std::set<std::string> lines;
    const clang::Preprocessor& preprocessor = compiler_.getPreprocessor();
    for (const auto& [name, state] : preprocessor.macros()) {
      const clang::MacroInfo* macro = preprocessor.getMacroInfo(name);
      if (macro != nullptr && is_users(sources_, macro->getDefinitionLoc()))
        lines.insert("#undef " + name->getName().str() + "\n");
    }
    return join({lines.begin(), lines.end()}, "");
  }

  clang::CompilerInstance& compiler_;
  const clang::SourceManager& sources_;
  ExpandedSource& source_;
  const ErrorList& errors_;
  Analysis analysis_;
  std::vector<const clang::Decl*> declarations_;
};

}  // namespace

Lowering lower(const LowerRequest& request) {
  const MemoryAllowance allowance;
  const Setup setup = setup_for_lowering(request.environment);
  const std::string runtime = runtime_for(request);
  std::string rest = "#line 1 \"<source>\"\n" + with_gnu_alignments(request.unit.source) + "\n\n";
  for (std::size_t index = 0; index < request.kernels.size(); ++index) {
    rest += fmt::format(
        "#line 1 \"<entries>\"\n[[__maybe_unused__]] static constexpr auto __ktune_kernel_{} = "
        "&{};\n",
        index, request.kernels[index]);
  }
  const std::string text = "#include <.macros>\n" + runtime + "#include <.prelude>\n" + rest;
  const std::string macros_path = std::string(system_folder) + ".macros";
  Files files{{std::string(source_path), text},
              {macros_path, setup.prelude},
              {std::string(prelude_path), marking_macros}};
  for (const UnitFile& header : setup.headers)
    files.emplace(std::string(system_folder) + header.name, header.text);
  std::vector<UnitFile> headers = request.unit.headers;
  for (UnitFile& header : headers) {
    header.text = with_gnu_alignments(std::move(header.text));
    files.emplace((fs::path(unit_folder) / header.name).lexically_normal(), header.text);
  }

  ExpandedSource source;
  ErrorList errors(source);
  Lowering lowering;
  Invocation invocation{request.unit, setup, files, errors};
  invocation.start = [&](clang::CompilerInstance& compiler) {
    source.watch(compiler.getPreprocessor());
    compiler.getDiagnostics().setIgnoreAllWarnings(false);
    compiler.getDiagnostics().setSeverity(clang::diag::pp_hash_warning,
                                          clang::diag::Severity::Warning, {});
  };
  invocation.goes_on = [&] { return errors.lost_text.empty(); };
  invocation.finish = [&](clang::CompilerInstance& compiler) {
    if (errors.lost_text.empty())
      lowering = Lowerer(compiler, source, errors).run(request.kernels.size());
  };
  invoke(invocation);
  if (!lowering.source.empty()) return lowering;
  lowering.source = runtime + rest;
  lowering.failure = "error: Clang cannot read the source: " + errors.lost_text;
  lowering.kernels.resize(request.kernels.size(), {"Clang cannot read it"});
  return lowering;
}

}  // namespace ktune::detail::frontend::host
