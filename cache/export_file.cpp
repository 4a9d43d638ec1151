#include "cache/export_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <map>

#include "base/fields.hpp"
#include "base/replacement.hpp"
#include "cache/bundle.hpp"
#include "cache/record_text.hpp"
#include "cache/records.hpp"

namespace ktune::detail {
namespace {

[[noreturn]] void refuse_unreadable(const fs::path& file, std::string_view cause) {
  throw InputError(fmt::format("{} is left as it is, since its records cannot be kept: {}",
                               file.string(), cause));
}

}  // namespace

FolderLock::FolderLock(const fs::path& file)
    : folder_(open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC)) {
  while (folder_ && flock(folder_.get(), LOCK_EX) != 0 && errno == EINTR) continue;
}

// A child that was forked meanwhile shares the lock, so closing is not enough.
FolderLock::~FolderLock() { flock(folder_.get(), LOCK_UN); }

bool has_earlier(const fs::path& file, StoredKind wanted) {
  std::error_code absent;
  if (!fs::exists(file, absent) || fs::file_size(file, absent) == 0) return false;
  const StoredKind kind = stored_kind(file);
  if (kind == wanted) return true;
  throw InputError(fmt::format(
      "{} exists, and {}. Name the file to write, or remove that one first", file.string(),
      kind == StoredKind::records || kind == StoredKind::bundle
          ? fmt::format("holds {} and not {}", title(kind), title(wanted))
          : "is neither a bundle nor tuning records"));
}

CacheCounts merge_into_text(const fs::path& file, const std::vector<Record>& records) {
  std::vector<Record> earlier;
  if (has_earlier(file, StoredKind::records)) {
    try {
      earlier = records_from_text(read_file(file).bytes, file.string());
    } catch (const InputError& error) {
      refuse_unreadable(file, error.what());
    }
  }
  const std::vector<Record> all = merge_records(records, earlier);
  const std::string text = records_to_text(all);
  const Replacement<ExportFailure> replacement(file);
  write_file(replacement.path(), text);
  replacement.commit();
  return {0, all.size(), 0, text.size()};
}

std::vector<Record> records_only_in(const fs::path& file, const std::vector<Record>& cached) {
  RecordScan scan;
  try {
    read_bundle(file, [&](const Contents& bundle) { scan = bundle.records(); });
  } catch (const CacheError& error) {
    refuse_unreadable(file, error.what());
  }
  if (scan.damaged != 0) refuse_unreadable(file, "some of them are damaged");
  std::map<std::string, const Record*> by_slot;
  for (const Record& record : cached) by_slot[slot_of(record)] = &record;
  const CheckedRecords checked(cached);
  std::erase_if(scan.records, [&](const Record& record) {
    const auto own = by_slot.find(slot_of(record));
    return own == by_slot.end() ? checked.supersede(record)
                                : encode(merged(*own->second, record)) == encode(*own->second);
  });
  return std::move(scan.records);
}

}  // namespace ktune::detail
