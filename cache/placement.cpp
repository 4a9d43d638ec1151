#include "cache/placement.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ktune/error.hpp>
#include <memory>
#include <thread>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint32_t lustre = 0x0BD00BD0;
/// Any other may be shared between machines, whose mappings of one file are not coherent.
constexpr std::uint32_t local_file_systems[] = {
    0x0000EF53,  // ext2, ext3 and ext4
    0x58465342,  // XFS
    0x9123683E,  // Btrfs
    0x2FC12FC1,  // ZFS
    0xF2F52010,  // F2FS
    0xCA451A4E,  // bcachefs
    0x3153464A,  // JFS
    0x52654973,  // ReiserFS
    0x00003434,  // NILFS
    0x01021994,  // tmpfs
    0x858458F6,  // ramfs
    0x794C7630,  // OverlayFS
};

std::vector<std::string> mount_options(const fs::path& folder) {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(folder, ignored);
  std::string options;
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent("/proc/self/mounts", "re"),
                                                     endmntent);
  if (mounts) {
    std::size_t longest = 0;
    std::vector<char> text(16384);
    for (mntent mount{}; getmntent_r(mounts.get(), &mount, text.data(),
                                     static_cast<int>(text.size())) != nullptr;) {
      const std::string_view point = mount.mnt_dir;
      if (point.size() < longest || !is_within(real, point)) continue;
      longest = point.size();
      options = mount.mnt_opts;
    }
  }
  return split(options, ',');
}

/// Such locks succeed, yet other machines know nothing of them.
bool locks_stay_on_this_machine(std::uint32_t type, const fs::path& folder) {
  const std::vector<std::string> options = mount_options(folder);
  if (type == lustre) return !contains(options, "flock");
  return std::ranges::any_of(options, [](const std::string& option) {
    return option == "nolock" || option == "local_lock=all" || option == "local_lock=posix" ||
           option == "nobrl" || option == "localflocks";
  });
}

bool locks_work(const Descriptor& file) {
  // A shared lock of the kind that SQLite takes, on a byte that nobody locks exclusively.
  struct flock probe{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 1, .l_len = 1};
  return fcntl(file.get(), F_SETLK, &probe) == 0 || errno == EAGAIN || errno == EACCES;
}

bool mappings_work(const Descriptor& file) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return page != MAP_FAILED && munmap(page, 1) == 0;
}

bool is_mine_or_roots(const struct stat& status) {
  return status.st_uid == geteuid() || status.st_uid == 0;
}

void create_folders(const fs::path& folder) {
  if (exists(folder.native())) return;
  create_folders(folder.parent_path());
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    throw CacheError(fmt::format("cannot create {}: {}", folder.string(), system_reason()));
  }
}

}  // namespace

fs::path side_file(const fs::path& database, const char* suffix) {
  return database.native() + suffix;
}

Descriptor open_lock_file(const fs::path& database) {
  return Descriptor(
      open(side_file(database, "-lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
}

int try_lock(const Descriptor& file, std::int64_t offset) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
}

Descriptor take_turn_to_mend(const fs::path& database) {
  constexpr int most_rounds = 2000;
  Descriptor turn = open_lock_file(database);
  for (int round = 0; round < most_rounds && try_lock(turn, 0) == EAGAIN; ++round)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return turn;
}

Sharing sharing_of(const fs::path& database) {
  struct statfs system{};
  statfs(database.parent_path().c_str(), &system);
  const auto type = static_cast<std::uint32_t>(system.f_type);
  const bool network = !contains(local_file_systems, type);
  if (network && locks_stay_on_this_machine(type, database.parent_path())) return Sharing::lockless;
  const Descriptor probe = open_lock_file(database);
  if (probe && !locks_work(probe)) return Sharing::lockless;
  return network || (probe && !mappings_work(probe)) ? Sharing::network : Sharing::local;
}

std::string reason_to_distrust(const fs::path& database) {
  struct stat status{};
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
    const fs::path file = side_file(database, suffix);
    if (lstat(file.c_str(), &status) != 0) continue;
    if (!is_mine_or_roots(status)) return file.filename().string() + " belongs to another user";
    if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
      return "other users can write to " + file.filename().string();
    }
  }
  if (stat(database.parent_path().c_str(), &status) != 0) return {};
  if (!is_mine_or_roots(status)) return "its folder belongs to another user";
  // Many systems give each user a group of the same number, and make folders writable by it.
  const bool own_group = status.st_gid == getegid() && getegid() == geteuid();
  const mode_t others = S_IWOTH | (own_group ? 0 : S_IWGRP);
  if ((status.st_mode & others) != 0 && (status.st_mode & S_ISVTX) == 0) {
    return "other users can write to its folder";
  }
  return {};
}

void create_privately(const fs::path& database) {
  create_folders(database.parent_path());
  // Exclusively, since closing any descriptor of a database drops this process's locks on it.
  const Descriptor file(open(database.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file && errno != EEXIST) throw CacheError("cannot create it: " + system_reason());
}

fs::path private_stand_in(const fs::path& database) {
  const std::string temporary = environment("TMPDIR");
  return fs::absolute(temporary.empty() ? "/tmp" : temporary) /
         fmt::format("ktune-cache-{}", geteuid()) / (hash_bytes(database.native()).hex() + ".db");
}

}  // namespace ktune::detail
