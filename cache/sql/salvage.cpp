#include "cache/sql/salvage.hpp"

#include <fstream>

#include "cache/placement.hpp"
#include "cache/sql/rows.hpp"
#include "cache/sql/schema.hpp"

namespace ktune::detail {
namespace {

/// Makes an empty cache, for the page that holds its header and its list of tables.
std::string first_page_of_new(const fs::path& path) {
  create_privately(path);
  Database database(path, Database::Mode::read_write);
  database.execute("PRAGMA auto_vacuum=INCREMENTAL");
  create_tables(database, Format::cache);
  std::string page = read_file(path).bytes.substr(0, database.number("PRAGMA page_size"));
  // With no page count in the header, SQLite goes by the size of the file.
  constexpr std::size_t page_count_offset = 28;
  return page.replace(page_count_offset, 4, 4, '\0');
}

/// Every cache starts its tables on the same pages, so any one's first page fits any other.
std::vector<Record> records_behind_first_page(const fs::path& damaged, const fs::path& copy) {
  const std::string page = first_page_of_new(copy);
  fs::copy_file(damaged, copy, fs::copy_options::overwrite_existing);
  std::fstream(copy, std::ios::in | std::ios::out | std::ios::binary) << page;
  Database database(copy, Database::Mode::immutable);
  return salvage_records(database);
}

}  // namespace

std::vector<Record> records_left_in(const fs::path& damaged, Database::Mode mode) {
  try {
    Database database(damaged, mode);
    database.execute("PRAGMA writable_schema=ON; SELECT checksum, payload FROM records LIMIT 0");
    return salvage_records(database);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the table cannot even be found.
  }
  const fs::path copy = side_file(damaged, "-copy");
  std::vector<Record> records;
  try {
    records = records_behind_first_page(damaged, copy);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): then none can be read.
  }
  std::error_code ignored;
  fs::remove(copy, ignored);
  return records;
}

}  // namespace ktune::detail
