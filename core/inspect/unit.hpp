#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/inspect/inspector.hpp"
#include "core/inspect/libclang.hpp"

namespace ktune::detail::inspect {

// Files in memory appear to clang in a folder that does not exist.
inline constexpr std::string_view unit_folder = "/ktune-unit/";
inline constexpr std::string_view source_path = "/ktune-unit/.source";
inline constexpr std::string_view prelude_path = "/ktune-unit/.prelude";

std::string path_of(const UnitFile& header);

/// A place in a file, whatever #line says. Inside a macro, it is that of the macro's use.
struct Position {
  CXFile file = nullptr;
  unsigned offset = 0;

  std::string path() const { return take(clang().getFileName(file)); }
};

Position position_of(CXSourceLocation location);
Position position_of(CXCursor cursor);

/// The bytes of a file that a cursor covers.
struct Extent {
  Position begin;
  unsigned end = 0;

  bool contains(Position position) const {
    return position.file == begin.file && position.offset >= begin.offset && position.offset <= end;
  }
};

Extent extent_of(CXCursor cursor);

/// One parse. Cursors, types and positions are valid as long as it is.
class Unit {
 public:
  struct Fault {
    Position position;
    std::string message;
    std::vector<Position> notes;
  };

  /// `files` have full paths, and one of them is at `source_path`.
  Unit(std::span<const std::string> arguments, std::span<const UnitFile> files);

  CXCursor root() const { return clang().getTranslationUnitCursor(unit_.get()); }
  const std::vector<Fault>& errors() const { return errors_; }
  std::string_view text(CXFile file) const;

 private:
  std::unique_ptr<void, void (*)(CXIndex)> index_;
  std::unique_ptr<CXTranslationUnitImpl, void (*)(CXTranslationUnit)> unit_;
  std::vector<Fault> errors_;
};

}  // namespace ktune::detail::inspect
