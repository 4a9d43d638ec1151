#include "base/size_limit.hpp"

#include <pthread.h>

#include <cerrno>

namespace ktune::detail {

SizeLimitGuard::SizeLimitGuard() {
  sigemptyset(&signal_);
  sigaddset(&signal_, SIGXFSZ);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signal_, &before);
  blocks_ = sigismember(&before, SIGXFSZ) == 0;
}

SizeLimitGuard::~SizeLimitGuard() {
  if (!blocks_) return;
  const int error = errno;
  const timespec no_wait{};
  sigtimedwait(&signal_, nullptr, &no_wait);
  pthread_sigmask(SIG_UNBLOCK, &signal_, nullptr);
  errno = error;
}

}  // namespace ktune::detail
