#pragma once

#include <cstdint>
#include <ktune/error.hpp>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/digest.hpp"
#include "base/files.hpp"

struct sqlite3;       // NOLINT(readability-identifier-naming)
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming)

namespace ktune::detail {

class SqlError : public CacheError {
 public:
  SqlError(int code, const std::string& message) : CacheError(message), code_(code) {}

  static SqlError busy();
  /// Someone else has a lock, so trying again may work.
  bool is_busy() const;
  /// The file is not what was written.
  bool is_damage() const;
  /// The disk, a quota or a limit on file sizes did not let it write.
  bool is_failed_write() const;

 private:
  int code_;
};

/// Bytes that are not text.
struct Blob {
  std::string_view bytes;
};

/// A statement with its values bound. Blobs must outlive it. It holds a read lock until it ends.
class Query {
 public:
  explicit Query(sqlite3_stmt* statement) : statement_(statement) {}
  Query(Query&& other) noexcept : statement_(std::exchange(other.statement_, nullptr)) {}
  Query& operator=(Query&&) = delete;
  ~Query();

  /// Moves to the next row. False after the last.
  bool next();
  std::int64_t integer(int column) const;
  double real(int column) const;
  /// Text or a blob, valid until the next row.
  std::string_view bytes(int column) const;
  Digest digest(int column) const { return Digest::from_bytes(bytes(column)); }

  void bind(int index, std::int64_t value);
  void bind(int index, bool value) { bind(index, std::int64_t{value}); }
  void bind(int index, double value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  void bind(int index, const Digest& digest) { bind(index, Blob{digest.bytes()}); }

 private:
  sqlite3_stmt* statement_;
};

/// A connection, for one thread at a time. It never waits for a lock: callers retry.
class Database {
 public:
  enum class Mode : std::uint8_t {
    read_write,
    immutable,  ///< Takes no lock and makes no side file, but would miss what a -wal file holds.
    unlocked,   ///< Likewise, and reads a -wal file.
    memory,
  };

  Database(const fs::path& path, Mode mode);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;

  /// `sql` is a literal: it is prepared once, and remembered by its address.
  template <class... Values>
  Query query(const char* sql, const Values&... values) {
    Query bound(prepared(sql));
    [[maybe_unused]] int index = 0;
    (bound.bind(++index, values), ...);
    return bound;
  }
  /// Returns the number of rows that it changed.
  template <class... Values>
  std::int64_t run(const char* sql, const Values&... values) {
    for (Query bound = query(sql, values...); bound.next();) continue;
    return changes();
  }
  /// The first column of the first row, or 0.
  template <class... Values>
  std::int64_t number(const char* sql, const Values&... values) {
    Query bound = query(sql, values...);
    return bound.next() ? bound.integer(0) : 0;
  }
  /// Any number of statements, with no values.
  void execute(const std::string& script);
  /// Makes it leave the file and its log as they are when it is closed.
  void abandon();

 private:
  friend class Transaction;
  sqlite3_stmt* prepared(const char* sql);
  std::int64_t changes() const;

  struct Release {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  std::unique_ptr<sqlite3, Release> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

/// Takes the write lock. What is not committed is rolled back.
class Transaction {
 public:
  explicit Transaction(Database& database) : database_(database) {
    database_.run("BEGIN IMMEDIATE");
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { database_.run("COMMIT"); }

 private:
  Database& database_;
};

}  // namespace ktune::detail
