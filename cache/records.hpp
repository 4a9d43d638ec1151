#pragma once

// The rules by which stored tuning records replace one another, or are merged.

#include <ktune/tuning.hpp>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace ktune::detail {

/// Identifies what a search was of: a kernel, its variant, a target, a device model and a size.
std::string subject_of(const Record& record);
/// Identifies a record's subject together with its checks. A cache holds one record in each slot.
std::string slot_of(const Record& record);
/// The part of the slot that tells records of one job, target and model apart.
std::string size_and_checks(const Record& record);

/// One record in place of two of the same slot. It lists all that either found wrong. Its winner is
/// the one that rests on more measurements, unless the other record found that wrong. A tie goes to
/// `first`.
Record merged(Record first, Record second);
/// One record for each slot of the two lists, in a fixed order. A tie goes to `first`.
std::vector<Record> merge_records(const std::vector<Record>& first,
                                  const std::vector<Record>& second);

/// A record from ktune 0.1 does not say what its winner was checked against. It is superseded by
/// any record that does say so, for the same job, kernel, target, model and size.
class CheckedRecords {
 public:
  /// Takes note of those that name their checks.
  explicit CheckedRecords(std::span<const Record> records);

  bool supersede(const Record& record) const;

 private:
  std::set<std::string> tunings_;
};

}  // namespace ktune::detail
