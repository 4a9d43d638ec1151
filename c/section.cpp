#include "c/section.hpp"

#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>

#include "c/types.hpp"

namespace ktune::c {

Section::Section(const ktune_arg_t& arg) : element_(element_size(arg.type)) {
  const auto times = [](std::size_t a, std::size_t b) -> std::size_t {
    std::ptrdiff_t product = 0;
    if (__builtin_mul_overflow(a, b, &product))
      throw Misuse("has a length that is negative, or beyond any memory");
    return product;
  };
  std::uintptr_t below = 0;
  std::uintptr_t above = 0;
  if (arg.kind == KTUNE_ARG_HOST) {
    first_ = static_cast<std::byte*>(const_cast<void*>(arg.data));
    above = bytes_ = times(arg.count, element_);
  } else {
    const auto* axes = static_cast<const ktune_section_t*>(arg.data);
    if (axes == nullptr || axes->struct_size != sizeof *axes || axes->rank > KTUNE_MAX_RANK)
      throw Misuse("is a section that is null, or has a wrong struct_size or rank");
    first_ = static_cast<std::byte*>(axes->first);
    above = bytes_ = element_;
    for (std::size_t axis = 0; axis < axes->rank; ++axis) {
      const std::size_t extent = axes->extents[axis];
      const std::ptrdiff_t stride = axes->strides[axis];
      if (extent > 1) {
        if (std::cmp_not_equal(stride, bytes_)) axes_ = axes;
        (stride < 0 ? below : above) += times(extent - 1, std::abs(stride));
      }
      bytes_ = times(bytes_, extent);
    }
  }
  if (bytes_ == 0) {
    axes_ = nullptr;
    return;
  }
  if (first_ == nullptr) throw Misuse("is a host array at a null pointer");
  low_ = reinterpret_cast<std::uintptr_t>(first_) - below;
  high_ = reinterpret_cast<std::uintptr_t>(first_) + above;
}

bool Section::is_same_as(const Section& other) const {
  if (first_ != other.first_ || bytes_ != other.bytes_) return false;
  if (!has_gaps() || !other.has_gaps()) return has_gaps() == other.has_gaps();
  const std::size_t rank = axes_->rank;
  return rank == other.axes_->rank &&
         std::equal(axes_->extents, axes_->extents + rank, other.axes_->extents) &&
         std::equal(axes_->strides, axes_->strides + rank, other.axes_->strides);
}

/// Visits each run of neighbouring elements, with its offset among all and its length in bytes.
template <class Visit>
void Section::visit_rows(const Visit& visit) const {
  if (!has_gaps()) {
    if (bytes_ != 0) visit(first_, 0, bytes_);
    return;
  }
  const bool is_dense = std::cmp_equal(axes_->strides[0], element_);
  const std::size_t run = is_dense ? element_ * axes_->extents[0] : element_;
  std::array<std::size_t, KTUNE_MAX_RANK> index{};
  std::ptrdiff_t place = 0;
  for (std::size_t offset = 0; offset < bytes_; offset += run) {
    visit(first_ + place, offset, run);
    for (std::size_t axis = is_dense ? 1 : 0; axis < axes_->rank; ++axis) {
      place += axes_->strides[axis];
      if (++index[axis] < axes_->extents[axis]) break;
      place -= axes_->strides[axis] * static_cast<std::ptrdiff_t>(std::exchange(index[axis], 0));
    }
  }
}

void Section::gather(std::byte* to) const {
  visit_rows([&](const std::byte* row, std::size_t offset, std::size_t bytes) {
    std::memcpy(to + offset, row, bytes);
  });
}

void Section::scatter(const std::byte* from, const std::byte* before) const {
  visit_rows([&](std::byte* row, std::size_t offset, std::size_t bytes) {
    const std::size_t piece = before == nullptr ? bytes : element_;
    for (std::size_t at = offset; at < offset + bytes; at += piece) {
      if (before == nullptr || std::memcmp(from + at, before + at, piece) != 0)
        std::memcpy(row + (at - offset), from + at, piece);
    }
  });
}

bool is_constant(const void* address) {
  constexpr int constant = 1;
  constexpr int variable = 2;
  const auto search = [](dl_phdr_info* object, std::size_t, void* sought) {
    int found = 0;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      if (reinterpret_cast<std::uintptr_t>(sought) - start >= segment.p_memsz) continue;
      if (segment.p_type == PT_GNU_RELRO) return constant;
      if (segment.p_type == PT_LOAD) found = (segment.p_flags & PF_W) == 0 ? constant : variable;
    }
    return found;
  };
  return dl_iterate_phdr(search, const_cast<void*>(address)) == constant;
}

Reach reach_of(void* address, bool would_write) {
  char byte = 0;
  const iovec own{&byte, 1};
  const iovec tried{address, 1};
  const pid_t self = getpid();
  if (process_vm_readv(self, &own, 1, &tried, 1, 0) < 0) {
    if (errno == EFAULT) return Reach::none;
    return is_constant(address) ? Reach::reads : Reach::writes;  // A sandbox may forbid the call.
  }
  if (!would_write) return Reach::reads;
  const bool is_refused = process_vm_writev(self, &own, 1, &tried, 1, 0) < 0 && errno == EFAULT;
  return is_refused ? Reach::reads : Reach::writes;
}

}  // namespace ktune::c
