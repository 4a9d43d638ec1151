// What tuning has stored for a project.

#include <algorithm>
#include <ktune/project.hpp>
#include <set>

#include "compile/ownership.hpp"
#include "core/work/manifest/checks.hpp"
#include "jit/session_state.hpp"
#include "project/kernels.hpp"
#include "tuner/search/journal.hpp"

namespace ktune {

using namespace detail;

namespace {

/// Tells the records of the project's sources as they are now, or with no paths those of any
/// source.
std::function<bool(const Record&)> owner_test(Resolver& resolver, const Project& project) {
  if (project.paths.empty()) {
    return [&project](const Record& record) {
      return project.kernels.empty() ||
             std::ranges::any_of(project.kernels, [&](const std::string& name) {
               return names_kernel(name, record.source, record.kernel);
             });
    };
  }
  std::vector<DefinitionPtr> kernels;
  for (const ProjectSource& source : select_sources(resolver, project)) {
    if (source.whole) kernels.push_back(source.whole);
    kernels.insert(kernels.end(), source.tables.begin(), source.tables.end());
  }
  return [kernels](const Record& record) {
    return std::ranges::any_of(kernels, [&](const DefinitionPtr& kernel) {
      return made_for(*kernel, record) &&
             (record.checks.empty() || same_checks(record.checks, checks_of(*kernel)));
    });
  };
}

TuneResult result_without_trials(const Record& record) {
  TuneResult result{record.source, record.kernel, record.variant, record.size, record.target};
  result.model = record.model;
  result.best.config = record.config;
  result.best.time_ms = record.time_ms;
  if (record.default_ms > 0) result.default_trial.time_ms = record.default_ms;
  result.scope = record.scope;
  result.otherwise = record.otherwise;
  result.note = "only the record of this search is stored";
  return result;
}

}  // namespace

std::vector<Record> current_records(const Session& session, const Project& project) {
  std::vector<Record> records = session.records();
  std::erase_if(records, std::not_fn(owner_test(resolver_of(session), project)));
  return records;
}

std::vector<TuneResult> history(const Session& session, const Project& project) {
  const auto owns = owner_test(resolver_of(session), project);
  std::map<std::string, TuneResult> by_slot;
  for (const Record& record : session.records()) {
    if (owns(record)) by_slot[subject_of(record)] = result_without_trials(record);
  }
  std::set<std::string> with_evidence;
  for (auto& [record, result] : stored_searches(resolver_of(session).store())) {
    if (!owns(record)) continue;
    if (!record.checks.empty()) with_evidence.insert(subject_of(record));
    if (!record.checks.empty() || !with_evidence.contains(subject_of(record)))
      by_slot[subject_of(record)] = std::move(result);
  }
  std::vector<TuneResult> results;
  results.reserve(by_slot.size());
  for (auto& [slot, result] : by_slot) results.push_back(std::move(result));
  std::ranges::stable_sort(results, {}, [](const TuneResult& result) {
    return std::tuple(result.source, result.kernel, to_string(result.variant), result.model,
                      result.size.range.total());
  });
  return results;
}

}  // namespace ktune
