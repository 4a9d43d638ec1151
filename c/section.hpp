#pragma once

#include <ktune/ktune.h>

#include <cstddef>
#include <cstdint>

namespace ktune::c {

/// A host array whose elements may have gaps between them.
class Section {
 public:
  /// `arg` is a KTUNE_ARG_HOST or KTUNE_ARG_SECTION, and must outlive it. Throws a Misuse whose
  /// message goes after the argument's name.
  explicit Section(const ktune_arg_t& arg);

  std::byte* first() const { return first_; }
  /// Of the elements alone.
  std::size_t bytes() const { return bytes_; }
  bool has_gaps() const { return axes_ != nullptr; }
  /// Whether the stretches of memory from their lowest to their highest elements meet.
  bool meets(const Section& other) const { return low_ < other.high_ && other.low_ < high_; }
  bool is_same_as(const Section& other) const;

  void gather(std::byte* to) const;
  /// With `before`, writes only the elements that differ from that.
  void scatter(const std::byte* from, const std::byte* before = nullptr) const;

 private:
  template <class Visit>
  void visit_rows(const Visit& visit) const;

  const ktune_section_t* axes_ = nullptr;
  std::byte* first_ = nullptr;
  std::size_t element_ = 0;
  std::size_t bytes_ = 0;
  std::uintptr_t low_ = 0;
  std::uintptr_t high_ = 0;
};

/// Whether the address is in a read-only part of the program or of a library.
bool is_constant(const void* address);

enum class Reach : std::uint8_t { none, reads, writes };
/// What the host may do at an address, which for a GPU's memory is nothing. It asks the system, so
/// it costs more than is_constant. Writing is tried only with `would_write`, and changes nothing.
Reach reach_of(void* address, bool would_write);

}  // namespace ktune::c
