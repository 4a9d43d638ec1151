#include "cache/sql/database.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cstring>

#include "base/size_limit.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

SqlError error_of(sqlite3* connection) {
  const int code = sqlite3_extended_errcode(connection);
  std::string message = sqlite3_errmsg(connection);
  const int cause = sqlite3_system_errno(connection);
  if (cause != 0 && ((code & 0xFF) == SQLITE_IOERR || (code & 0xFF) == SQLITE_CANTOPEN)) {
    message += fmt::format(" ({})", std::strerror(cause));
  }
  return SqlError(code, message);
}

void check(sqlite3_stmt* statement, int result) {
  if (result != SQLITE_OK) throw error_of(sqlite3_db_handle(statement));
}

std::string uri_of(const fs::path& path, Database::Mode mode) {
  if (mode == Database::Mode::memory) return ":memory:";
  std::string uri = "file://";
  for (const char c : fs::absolute(path).string()) {
    if (is_word_character(c) || c == '/') {
      uri += c;
    } else {
      uri += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
  if (mode == Database::Mode::immutable) return uri + "?immutable=1";
  return mode == Database::Mode::unlocked ? uri + "?vfs=unix-none" : uri;
}

// SQLite takes a null pointer for NULL, which an empty view may have.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

SqlError SqlError::busy() { return {SQLITE_BUSY, "it is in use"}; }

bool SqlError::is_busy() const {
  const int kind = code_ & 0xFF;
  return kind == SQLITE_BUSY || kind == SQLITE_LOCKED || kind == SQLITE_PROTOCOL;
}

bool SqlError::is_failed_write() const {
  return code_ == SQLITE_FULL || code_ == SQLITE_IOERR_WRITE;
}

bool SqlError::is_damage() const {
  // The statements are fixed and the schema's version is checked, so a plain error means that a
  // table or column has been garbled.
  const int kind = code_ & 0xFF;
  return kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB || kind == SQLITE_ERROR;
}

Query::~Query() { sqlite3_reset(statement_); }

bool Query::next() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) check(statement_, result);
  return result == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }
double Query::real(int column) const { return sqlite3_column_double(statement_, column); }

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind(int index, std::int64_t value) {
  check(statement_, sqlite3_bind_int64(statement_, index, value));
}
void Query::bind(int index, double value) {
  check(statement_, sqlite3_bind_double(statement_, index, value));
}
void Query::bind(int index, std::string_view text) {
  check(statement_, sqlite3_bind_text64(statement_, index, data_of(text), text.size(),
                                        SQLITE_TRANSIENT, SQLITE_UTF8));
}
void Query::bind(int index, Blob blob) {
  check(statement_, sqlite3_bind_blob64(statement_, index, data_of(blob.bytes), blob.bytes.size(),
                                        SQLITE_STATIC));
}

Database::Database(const fs::path& path, Mode mode) {
  const bool writes = mode == Mode::read_write || mode == Mode::memory;
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX |
                    (writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(uri_of(path, mode).c_str(), &connection, flags, nullptr);
  connection_.reset(connection);  // SQLite makes one even if it fails.
  if (result != SQLITE_OK) throw error_of(connection);
  if (mode == Mode::unlocked) {
    // This keeps the index of the -wal file in private memory, and leaves the file alone.
    abandon();
    execute("PRAGMA locking_mode=EXCLUSIVE");
  }
}

void Database::abandon() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
}

void Database::Release::operator()(sqlite3* connection) const {
  const SizeLimitGuard limited;
  sqlite3_close(connection);
}
void Database::Release::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

void Database::execute(const std::string& script) {
  if (sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw error_of(connection_.get());
  }
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr) !=
        SQLITE_OK) {
      throw error_of(connection_.get());
    }
    statement.reset(made);
  }
  return statement.get();
}

std::int64_t Database::changes() const { return sqlite3_changes(connection_.get()); }

Transaction::~Transaction() {
  sqlite3* connection = database_.connection_.get();
  if (sqlite3_get_autocommit(connection) == 0) {
    sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace ktune::detail
