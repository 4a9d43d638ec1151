#pragma once

#include "jit/tuning/evidence.hpp"

namespace ktune::detail {

/// Makes a job whose buffers suit these candidates.
using JobMaker = std::function<Job(const Candidates&, Filling)>;

/// One kernel being tuned on one device, for any number of sizes.
class Tuning {
 public:
  /// Gets the first binary. If that must be compiled, others that a search of `first_problem` is
  /// sure to need are compiled beside it.
  Tuning(Rig& rig, const DefinitionPtr& definition, const TuneOptions& options, Purpose purpose,
         const std::optional<Problem>& first_problem = {});

  const Program& program() const { return program_; }

  /// Searches the space, and records the winner. `result` holds what was tried even if this throws.
  /// `shared_bytes` is the least dynamic shared memory of any launch.
  void tune(const Problem& problem, const JobMaker& make_job, TuneResult& result,
            std::uint64_t shared_bytes = 0);

  /// Whether there is a record for this very device model and size, from a full search of today's
  /// space under today's checks.
  bool is_tuned(const Problem& problem);
  /// How many binaries have been compiled since the last call.
  std::size_t take_compiled() { return compiled_.exchange(0); }

 private:
  /// What launches get that do not pin the parameters that this search pins.
  struct Unpinned {
    Values pins;
    Values config;
    ReferenceAt reference_at;

    /// Keeps the record from those launches if there is a difference, and says whether it has.
    bool confine(Record& record, const std::string& difference, TuneResult& result) const;
  };

  Obtained counted(Obtained obtained);
  Program::Hooks hooks();
  void compile_ahead(const Problem& problem);
  Program first_program(Purpose purpose, const std::optional<Problem>& first_problem);
  /// Another definition's default configuration, at this one's sizes.
  std::function<Pick(const Problem&)> default_of(const DefinitionPtr& other);
  /// Empty unless pins have displaced the default.
  std::optional<Unpinned> unpinned(const Problem& problem, const Values& default_config);
  /// The reference kernel at any size, or an empty function if there is none.
  ReferenceAt oracle_for(const Problem& problem, const Values& default_config);
  /// One search, on the data that the job was made with.
  SearchOutcome search_with(const Quest& quest, Journal& journal, const EarlierEvidence& earlier,
                            Record& record, TuneResult& result);
  /// What tells the slot of the record for a size.
  Record blank_record(const Size& size) const;
  TuneResult blank_result(const Record& record, const Space& space) const;
  void keep(Record record, const Problem& problem, const std::optional<Record>& old,
            const Journal& journal, TuneResult& result);

  Rig& rig_;
  Resolver& resolver_;
  const DefinitionPtr definition_;
  const TuneOptions options_;
  std::atomic<std::size_t> compiled_{0};
  CompileQueue compiles_;
  std::vector<std::shared_ptr<CompileQueue::Order>> ahead_;
  Program program_;
};

}  // namespace ktune::detail
