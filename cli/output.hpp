#pragma once

// Each result in two forms: for people, and as one JSON object.

#include <cstdio>
#include <ktune/ktune.hpp>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/table.hpp"

namespace ktune::cli {

struct DeviceListing {
  Survey survey;
  bool in_full = false;
};

struct WrittenManifest {
  std::string path;  ///< Empty if it is only printed.
  std::string text;
};

struct WrittenResults {
  std::vector<std::filesystem::path> files;
  std::size_t searches = 0;
};

/// What an upkeep command did: "removed" or "imported".
struct Change {
  std::string verb;
  CacheCounts counts;
};

struct Failure {
  std::string message;
};

std::string as_text(const DeviceListing& listing);
std::string as_text(const std::vector<Finding>& findings);
std::string as_text(const BuildReport& report);
std::string as_text(const TuneReport& report);
std::string as_text(const ProgramReport& report);
std::string as_text(const std::vector<Advice>& advice);
std::string as_text(const std::vector<SpaceInfo>& spaces);
std::string as_text(const WrittenResults& written);
std::string as_text(const RunResult& result);
std::string as_text(const ReplayResult& result);
std::string as_text(const std::vector<Record>& records);
std::string as_text(const std::vector<SourceInfo>& sources);
std::string as_text(const WrittenManifest& manifest);
std::string as_text(const std::vector<Explanation>& explanations);
std::string as_text(const CacheStats& stats);
std::string as_text(const std::vector<CacheEntry>& entries);
std::string as_text(const VerifyReport& report);
std::string as_text(const Change& change);
std::string as_text(const ExportReport& report);

std::string as_json(const DeviceListing& listing);
std::string as_json(const std::vector<Finding>& findings);
std::string as_json(const BuildReport& report);
std::string as_json(const TuneReport& report);
std::string as_json(const ProgramReport& report);
nlohmann::ordered_json advice_as_json(const std::vector<Advice>& advice);
std::string as_json(const std::vector<SpaceInfo>& spaces);
std::string as_json(const WrittenResults& written);
std::string as_json(const RunResult& result);
std::string as_json(const ReplayResult& result);
std::string as_json(const std::vector<Record>& records);
std::string as_json(const std::vector<SourceInfo>& sources);
std::string as_json(const WrittenManifest& manifest);
std::string as_json(const std::vector<Explanation>& explanations);
std::string as_json(const CacheStats& stats);
std::string as_json(const std::vector<CacheEntry>& entries);
std::string as_json(const VerifyReport& report);
std::string as_json(const Change& change);
std::string as_json(const ExportReport& report);
std::string as_json(const Failure& failure);

template <class Result>
void print(const Invocation& invocation, const Result& result) {
  std::fputs((invocation.json() ? as_json(result) : as_text(result)).c_str(), stdout);
}

/// Many failures, each with only its first error, and each hint once. A few are left as they are.
std::vector<std::string> in_brief(const std::vector<std::string>& failures);
/// Writes to stderr, unless the message is empty.
void complain(const std::string& message);

}  // namespace ktune::cli
