#include "tuner/trial/device_lock.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

#include "core/base/digest.hpp"
#include "core/base/log.hpp"
#include "core/base/text.hpp"
#include "core/pool/channel.hpp"

namespace ktune::detail {
namespace {

/// The files stay empty and are only ever opened for reading, so any user's will do.
Descriptor open_shared(const DeviceInfo& device, const char* ending) {
  constexpr int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  constexpr mode_t readable = 0444;
  // Not TMPDIR, which batch systems set for each job.
  for (const std::string& folder :
       {environment("KTUNE_LOCK_DIR"), std::string("/dev/shm"), std::string("/tmp")}) {
    if (folder.empty()) continue;
    const std::string path =
        fmt::format("{}/ktune_device_{}.{}", folder, hash_bytes(device.identity).hex(), ending);
    if (Descriptor made(open(path.c_str(), flags | O_CREAT | O_EXCL, readable)); made) {
      fchmod(made.get(), readable);
      return made;
    }
    if (Descriptor found(open(path.c_str(), flags)); found) return found;
  }
  return Descriptor();
}

/// False only if someone else still has it at the deadline.
bool lock_by(const Descriptor& file, Clock::time_point deadline) {
  while (flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace

DeviceLock::DeviceLock(const DeviceInfo& device)
    : id_(device.id),
      turnstile_(open_shared(device, "queue")),
      file_(open_shared(device, "lock")) {}

DeviceLock::Held::Held(DeviceLock& lock, Seconds patience) : lock_(lock) {
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                           lock.gave_up_ ? Seconds(0) : patience);
  const bool in_turn = lock_by(lock.turnstile_, deadline);
  const bool got = lock_by(lock.file_, deadline);
  flock(lock.turnstile_.get(), LOCK_UN);
  if (!got && !lock.gave_up_) {
    log(Level::warning, fmt::format("another tuner has held {} for over {:g} s, so times are taken "
                                    "beside it and may be off",
                                    lock.id_, patience.count()));
  }
  lock.gave_up_ = !got || !in_turn;
}

DeviceLock::Held::~Held() { flock(lock_.file_.get(), LOCK_UN); }

}  // namespace ktune::detail
