#include "cli/output.hpp"

namespace ktune::cli {
namespace {

ExitStatus run_stats(const Invocation& invocation) {
  print(invocation, cache_stats(Session()));
  return done;
}

ExitStatus run_list(const Invocation& invocation) {
  std::vector<CacheEntry> entries;
  list_cache(Session(), [&](const CacheEntry& entry) { entries.push_back(entry); });
  print(invocation, entries);
  return done;
}

ExitStatus run_verify(const Invocation& invocation) {
  SessionOptions only_these;
  if (!invocation.operands.empty()) {
    only_these.cache = "off";
    only_these.bundles.emplace(invocation.operands.begin(), invocation.operands.end());
  }
  const VerifyReport report = verify_cache(Session(only_these));
  for (const std::string& problem : report.problems) complain(problem);
  print(invocation, report);
  return report.problems.empty() ? done : failed;
}

ExitStatus run_gc(const Invocation& invocation) {
  print(invocation, Change{"removed", collect_cache(Session(), invocation.bytes("max-size"),
                                                    invocation.duration("older-than"))});
  return done;
}

ExitStatus run_clear(const Invocation& invocation) {
  print(invocation, Change{"removed", clear_cache(Session(), invocation.has("records"))});
  return done;
}

ExitStatus run_export(const Invocation& invocation) {
  const std::vector<std::string> from = invocation.all("from");
  std::vector<std::string> names = invocation.all("kernel");
  for (const std::string& step : invocation.all("step")) names.push_back(step);
  const ExportOptions options{{from.begin(), from.end()},    names,
                              invocation.all("target"),      invocation.all("device"),
                              !invocation.has("no-sources"), invocation.has("all")};
  print(invocation, export_cache(Session(), invocation.operands.front(), options));
  return done;
}

ExitStatus run_import(const Invocation& invocation) {
  print(invocation, Change{"imported", import_cache(Session(), invocation.operands.front())});
  return done;
}

}  // namespace

std::vector<Command> cache_commands() {
  return {
      {"cache stats",
       "",
       "Show the cache's size, hits, misses and the compile time it has saved.",
       {},
       run_stats},
      {"cache list", "", "List the binaries in the bundles and the cache.", {}, run_list},
      {"cache verify",
       "[BUNDLE...]",
       "Check every checksum of these bundles, or else of those in use and the cache.",
       {},
       run_verify},
      {"cache gc",
       "",
       "Remove damaged and least recently used binaries. Tuning records stay.",
       {{"max-size", "SIZE", "Shrink to under this, such as 500M. Default: KTUNE_CACHE_SIZE."},
        {"older-than", "TIME", "Also remove what has not been used for this long, such as 30d."}},
       run_gc},
      {"cache clear",
       "",
       "Remove all binaries. Tuning records stay, unless told otherwise.",
       {{"records", "", "Remove the tuning records too."}},
       run_clear},
      {"cache export",
       "FILE",
       "Write a bundle of the kernels under this folder, or to a .json FILE their tuning records.",
       {{"kernel,k", "NAME", "Only this kernel.", true},
        {"step", "NAME", "Only this step, with its kernels.", true},
        {"target,t", "TARGET", "Only this target, or all of a back end's.", true},
        {"device,d", "NAME",
         "Only this device's records and binaries: an id, or part of a model's name.", true},
        {"from", "PATH", "The kernels built from this file or folder instead.", true},
        {"all", "", "The whole cache instead, with every project in it."},
        {"no-sources", "", "Leave out the sources. Kernels can still be asked for by name."}},
       run_export},
      {"cache import",
       "FILE",
       "Merge a bundle, or tuning records as text, into the cache.",
       {},
       run_import},
  };
}

}  // namespace ktune::cli
