#pragma once

#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/PPCallbacks.h>

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// Fills in a Trace during one parse.
class Recorder : public clang::DiagnosticConsumer {
 public:
  Recorder(const InspectRequest& request, Trace& trace) : request_(request), trace_(trace) {}

  std::unique_ptr<clang::PPCallbacks> callbacks(clang::Preprocessor& preprocessor);
  // NOLINTNEXTLINE(readability-identifier-naming): Clang's name.
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

  /// Whether there is no point in going on.
  bool has_stopped() const { return stopped_; }
  /// Adds what can be told only at the end.
  void finish(const clang::SourceManager& sources);
  /// What Clang's driver said, where it would not even start.
  const std::string& complaint() const { return complaint_; }

 private:
  class Callbacks;

  const InspectRequest& request_;
  Trace& trace_;
  bool stopped_ = false;
  std::string complaint_;
  std::vector<clang::FileID> libraries_;
  std::set<std::pair<std::string, std::string>> uses_;  ///< Lines, and the request's macros there.
};

}  // namespace ktune::detail::frontend
