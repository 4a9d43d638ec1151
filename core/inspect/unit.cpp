#include "core/inspect/unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ktune/error.hpp>

#include "core/device/backend.hpp"

namespace ktune::detail::inspect {
namespace {

using Diagnostic = std::unique_ptr<void, void (*)(CXDiagnostic)>;

Unit::Fault read_fault(CXDiagnostic diagnostic) {
  Unit::Fault fault{position_of(clang().getDiagnosticLocation(diagnostic)),
                    take(clang().getDiagnosticSpelling(diagnostic))};
  CXDiagnosticSet notes = clang().getChildDiagnostics(diagnostic);
  for (unsigned i = 0; i < clang().getNumDiagnosticsInSet(notes); ++i) {
    const Diagnostic note(clang().getDiagnosticInSet(notes, i), clang().disposeDiagnostic);
    fault.notes.push_back(position_of(clang().getDiagnosticLocation(note.get())));
  }
  return fault;
}

/// GCC goes on after this error, so with two includes in a cycle it would never end.
[[noreturn]] void fail_on_cycle(CXDiagnostic diagnostic) {
  CXString file;
  unsigned line = 0;
  clang().getPresumedLocation(clang().getDiagnosticLocation(diagnostic), &file, &line, nullptr);
  throw PluginFailure(KTUNE_ERROR_COMPILE,
                      fmt::format("{}:{}: error: #include is nested more than 200 deep; headers "
                                  "that include each other need guards",
                                  take(file), line));
}

}  // namespace

std::string path_of(const UnitFile& header) {
  return header.name.starts_with('/') ? header.name : std::string(unit_folder) + header.name;
}

Position position_of(CXSourceLocation location) {
  Position position;
  clang().getExpansionLocation(location, &position.file, nullptr, nullptr, &position.offset);
  return position;
}

Position position_of(CXCursor cursor) { return position_of(clang().getCursorLocation(cursor)); }

Extent extent_of(CXCursor cursor) {
  const CXSourceRange range = clang().getCursorExtent(cursor);
  const Position begin = position_of(clang().getRangeStart(range));
  // An end inside a macro's argument is taken where it is written, not where the macro starts.
  Position end;
  clang().getFileLocation(clang().getRangeEnd(range), &end.file, nullptr, nullptr, &end.offset);
  return {begin, end.file == begin.file ? std::max(begin.offset, end.offset) : begin.offset};
}

// An index that excludes precompiled headers lists the declarations as the parser handed them
// over, and only that list holds the instances of function templates.
Unit::Unit(std::span<const std::string> arguments, std::span<const UnitFile> files)
    : index_(clang().createIndex(/*excludeDeclarationsFromPCH=*/1, /*displayDiagnostics=*/0),
             clang().disposeIndex),
      unit_(nullptr, clang().disposeTranslationUnit) {
  // A worker that recovered would keep all the memory that it ran out of.
  clang().toggleCrashRecovery(0);
  std::vector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  std::vector<CXUnsavedFile> unsaved;
  for (const UnitFile& file : files) {
    unsaved.push_back({file.name.c_str(), file.text.data(), file.text.size()});
  }
  // Bodies are not skipped, since a function would then look like a mere declaration.
  const unsigned options =
      CXTranslationUnit_KeepGoing | CXTranslationUnit_DetailedPreprocessingRecord;
  CXTranslationUnit unit = nullptr;
  const CXErrorCode code = clang().parseTranslationUnit2(
      index_.get(), std::string(source_path).c_str(), words.data(), static_cast<int>(words.size()),
      unsaved.data(), static_cast<unsigned>(unsaved.size()), options, &unit);
  unit_.reset(unit);
  if (code != CXError_Success) {
    throw Error(fmt::format("libclang cannot read the source (error {})", static_cast<int>(code)));
  }
  for (unsigned i = 0, count = clang().getNumDiagnostics(unit); i < count; ++i) {
    const Diagnostic diagnostic(clang().getDiagnostic(unit, i), clang().disposeDiagnostic);
    if (clang().getDiagnosticSeverity(diagnostic.get()) >= CXDiagnostic_Error) {
      errors_.push_back(read_fault(diagnostic.get()));
      if (errors_.back().message == "#include nested too deeply") fail_on_cycle(diagnostic.get());
    }
  }
}

std::string_view Unit::text(CXFile file) const {
  std::size_t size = 0;
  const char* text = file == nullptr ? nullptr : clang().getFileContents(unit_.get(), file, &size);
  return text == nullptr ? std::string_view() : std::string_view(text, size);
}

}  // namespace ktune::detail::inspect
