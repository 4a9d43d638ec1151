#include "tuner/record/recorded_search.hpp"

#include "base/values.hpp"
#include "compile/catalog.hpp"
#include "tuner/trial/samples.hpp"

namespace ktune::detail {

SearchOutcome search_for_record(const SearchSetup& setup, Store& store, TuningDevice& tuning_device,
                                CompileQueue& compiles, TrialLog& trial_log,
                                const EarlierEvidence& earlier, const TuneOptions& options,
                                Record& record, TuneResult& result) {
  const Definition& definition = *setup.job.definition;
  SearchOutcome outcome;
  const auto add_faults_to_earlier_record = [&] {
    if (!earlier.record() || outcome.wrong.empty()) return;
    Record kept = *earlier.record();
    earlier.pass_on(outcome, result.trials, kept);
    store.put(kept);
  };
  try {
    search(setup, tuning_device, compiles, trial_log, options, result, outcome);
  } catch (const TuningError& error) {
    if (setup.revisit != nullptr && !setup.revisit->imposed.empty() &&
        dynamic_cast<const UnsuitableData*>(&error) == nullptr) {
      // Another size's record may have that configuration as its winner.
      add_faults_to_earlier_record();
      trial_log.end(setup.revisit->earlier, {});
      throw;
    }
    trial_log.end(result, error.what());
    // If all fail on data that ktune chose boldly, they get another chance. That the caller's own
    // choice has failed says nothing against an earlier winner.
    if (!outcome.wrong.empty() && !setup.job.is_bold && options.config.empty() &&
        !tuning_device.is_unasked()) {
      record.has_winner = false;
      earlier.pass_on(outcome, result.trials, record);
      store.put(record);
      catalog_if_new(store, definition);
    }
    throw;
  }
  if (setup.revisit != nullptr && setup.revisit->records == Revisit::Records::faults) {
    add_faults_to_earlier_record();
    outcome.leaves_record = true;
  }
  if (outcome.leaves_record) {
    trial_log.end(setup.revisit->earlier, {});
    return outcome;
  }
  // An application's data may leave nothing but rounding errors to compare. So a search that nobody
  // has asked for must not bar what untuned launches run.
  if (tuning_device.is_unasked()) {
    const Values untuned = own_parameters(result.default_trial.config);
    std::erase_if(outcome.wrong, [&](const WrongConfig& wrong) {
      return has_all_of(untuned, own_parameters(wrong.config));
    });
  }
  earlier.pass_on(outcome, result.trials, record);
  // Times that other work disturbed are no full search, so that a build replaces their winner.
  if (result.best.reason == timed_beside_other_work) return outcome;
  const std::size_t count = setup.space.count;
  // The caller's own choice counts as a full search, so that no build replaces it.
  if (!options.config.empty() ||
      (outcome.finished && setup.space.is_listed_in_time &&
       trials_planned(options, count) >= trials_planned(options_for(definition, {}), count)))
    record.space_digest = setup.space.digest.hex();
  return outcome;
}

}  // namespace ktune::detail
