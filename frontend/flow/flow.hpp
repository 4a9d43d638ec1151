#pragma once

// What one walk through a kernel finds: each access to memory, with its address and the conditions
// that it stands under, and where the parameters' values go.

#include <ktune/signature.hpp>
#include <string>

#include "frontend/flow/symbols.hpp"

namespace clang {
class Decl;
class FunctionDecl;
}  // namespace clang

namespace ktune::detail::frontend {

struct Parsed;

/// A parameter, a field of one that is passed by value, or a variable that is not a thread's own.
struct Object {
  enum class Kind : std::uint8_t { value, global, shared, dynamic_shared };

  Kind kind = Kind::global;
  const clang::Decl* declaration =
      nullptr;                ///< The canonical one. Null for a field, or memory of no name.
  std::size_t bit = 0;        ///< In a Taint, for what it holds.
  bool is_parameter = false;  ///< Or a field of one.
  bool is_read = false;
  bool is_written = false;
  bool is_tested = false;  ///< For whether it is null.
  int whole = -1;          ///< The parameter that it is a field of.
  /// Where it lies in that parameter, if it is one number or pointer.
  std::optional<std::uint32_t> offset;
};

/// A condition that holds on the way to some statement.
struct Guard {
  std::optional<Polynomial> negative;  ///< It says that this is below 0.
  bool is_equality = false;            ///< It is one half of an ==.
  Taint taint;
  Axes covers = 0;           ///< It keeps the index in the whole range below a bound.
  Axes covers_in_block = 0;  ///< It does that at least for the index in the block.
};
using Guards = std::vector<int>;

/// One dimension of an array.
struct Subscript {
  Polynomial index;
  std::int64_t extent = 0;  ///< 0 if it is not known.
  std::int64_t element_bytes = 1;

  friend auto operator<=>(const Subscript&, const Subscript&) = default;
};

struct MemoryAccess {
  int object = 0;
  std::string_view member;  ///< The array, where the object is a structure.
  Polynomial offset;        ///< In bytes.
  std::int64_t bytes = 0;
  std::vector<Subscript> subscripts;  ///< Empty after a cast to another size of element.
  Guards guards;
  bool reads = false;
  bool writes = false;
  bool accumulates = false;  ///< Doing it twice is not the same as doing it once.
  Polynomial stored;
};

struct Flow {
  Symbols symbols;
  std::vector<Object> objects;  ///< The parameters come first.
  std::deque<Guard> guards;
  std::deque<MemoryAccess> accesses;
  std::map<std::size_t, Taint> stored;         ///< What goes into each source, by its bit.
  std::map<Parameter::Use, Taint> used;        ///< What is put to each use directly.
  std::vector<std::array<Taint, 2>> compared;  ///< The two sides of each comparison of integers.
  Axes reads_thread = 0;
  Axes reads_block = 0;
  bool reads_block_size = false;
  int unnamed =
      -1;  ///< The object for what is reached by pointers of unknown origin, if anything is.
  bool shuffles = false;
  bool hides_threads = false;  ///< A library or assembly may read the thread's index.
  bool calls_unknown = false;  ///< It calls code that may write to any variable.
  bool is_partial = false;     ///< Some of it could not be read, or it is too large.
  std::array<std::uint32_t, 3> library_block{};  ///< What CUB was told. 0 if nothing.
  std::string fixed_by;  ///< What it uses that is written for some block, which is not known.
};

/// Walks the kernel's body in order, and into the user's functions that it calls.
Flow follow_flow(const Parsed& parsed, const clang::FunctionDecl& kernel);

}  // namespace ktune::detail::frontend
