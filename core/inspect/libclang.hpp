#pragma once

#include <clang-c/Index.h>

#include <string>
#include <vector>

namespace ktune::detail::inspect {

// clang-format off
#define KTUNE_CLANG_FUNCTIONS(X) \
  X(createIndex) X(toggleCrashRecovery) X(disposeIndex) X(parseTranslationUnit2) X(disposeTranslationUnit) \
  X(getTranslationUnitCursor) X(getCString) X(disposeString) X(visitChildren) \
  X(getNumDiagnostics) X(getDiagnostic) X(disposeDiagnostic) X(getDiagnosticSeverity) \
  X(getDiagnosticLocation) X(getDiagnosticSpelling) X(getChildDiagnostics) \
  X(getNumDiagnosticsInSet) X(getDiagnosticInSet) \
  X(getFileName) X(getFileContents) X(getIncludedFile) X(getExpansionLocation) \
  X(getFileLocation) X(getPresumedLocation) X(getRangeStart) X(getRangeEnd) \
  X(getCursorSpelling) X(getCursorLocation) X(getCursorExtent) X(getCursorType) \
  X(getCursorSemanticParent) X(getCursorReferenced) X(getCursorDefinition) \
  X(getCanonicalCursor) X(getSpecializedCursorTemplate) X(getTemplateCursorKind) \
  X(equalCursors) X(isCursorDefinition) X(isDeclaration) X(isInvalidDeclaration) \
  X(Cursor_isNull) X(Cursor_getNumArguments) X(Cursor_getArgument) \
  X(getCursorPrintingPolicy) X(PrintingPolicy_setProperty) X(PrintingPolicy_dispose) \
  X(getCursorPrettyPrinted) X(getEnumConstantDeclValue) X(getEnumDeclIntegerType) \
  X(getTypedefDeclUnderlyingType) X(getCanonicalType) X(getTypeSpelling) X(getTypeDeclaration) \
  X(getPointeeType) X(getElementType) X(isConstQualifiedType) X(equalTypes) \
  X(Type_getSizeOf) X(Type_getNamedType) X(Type_visitFields) \
  X(Type_getNumTemplateArguments) X(Type_getTemplateArgumentAsType)
// clang-format on

/// The functions of libclang, without their prefix. It is never linked, since it is large, may be
/// absent, and clashes with the copies of LLVM in vendors' compilers.
struct LibClang {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KTUNE_DECLARE(name) decltype(&clang_##name) name = nullptr;
  KTUNE_CLANG_FUNCTIONS(KTUNE_DECLARE)
#undef KTUNE_DECLARE
};

/// Loads the library on the first call and never unloads it. Throws Error if there is none.
const LibClang& clang();

/// Copies the string and disposes of it.
std::string take(CXString string);

std::string spelling(CXCursor cursor);
std::string spelling(CXType type);
std::vector<CXCursor> children(CXCursor cursor);
std::vector<CXCursor> descendants(CXCursor cursor);
std::vector<CXCursor> fields(CXType record);

/// The declaration without its body, with macros expanded and template arguments put in.
std::string pretty(CXCursor cursor);

}  // namespace ktune::detail::inspect
