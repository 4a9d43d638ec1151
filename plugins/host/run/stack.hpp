#pragma once

#include <cstddef>

namespace ktune::plugin::host {

/// A fiber's stack. It takes memory only as it is used, and has a guard page below it.
class Stack {
 public:
  /// Fails as KTUNE_ERROR_OUT_OF_MEMORY.
  explicit Stack(std::size_t size);
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  ~Stack();

  char* top() const { return base_ + size_; }

 private:
  char* base_;
  std::size_t size_;
  bool splits_mapping_ = false;
};

}  // namespace ktune::plugin::host
