#include "cache/sql/faults.hpp"

#include "cache/sql/rows.hpp"

namespace ktune::detail {

std::string structural_damage(Database& database) {
  Query check = database.query("PRAGMA integrity_check(1)");
  return !check.next() || check.bytes(0) == "ok" ? "" : std::string(check.bytes(0));
}

void verify(Database& database, const std::string& title, VerifyReport& report) {
  const auto note = [&](const std::string& problem) {
    report.problems.push_back(title + ": " + problem);
  };
  if (const std::string damage = structural_damage(database); !damage.empty()) note(damage);
  for_each_binary(database, [&](const StoredBinary& row) {
    ++report.checked.binaries;
    report.checked.bytes += row.payload.size();
    if (!row.intact())
      note(fmt::format("the binary {} of {} is damaged", row.key.hex(), row.source));
  });
  for (const StoredKernel& listed : list_kernels(database)) {
    if (!listed.name.empty()) ++report.checked.kernels;
    const std::optional<StoredKernel> row = find_kernel(database, listed.name, listed.origin);
    if (row && !row->intact())
      note(fmt::format("the kernel {}:{} is damaged", row->origin, row->name));
  }
  const RecordScan scan = find_records(database, {});
  report.checked.records += scan.records.size() + scan.damaged;
  if (scan.damaged != 0) note(fmt::format("{} tuning records are damaged", scan.damaged));
}

}  // namespace ktune::detail
