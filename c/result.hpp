#pragma once

#include <ktune/tuning.hpp>

#include "c/handle.hpp"

struct ktune_result_t : ktune::c::HandleOf<ktune::c::Handle::Sort::result> {
  explicit ktune_result_t(const ktune::TuneResult& result)
      : config(to_string(result.best.config)),
        facts{sizeof facts, config.c_str(), result.best.time_ms.value_or(0),
              result.default_trial.time_ms.value_or(0), result.trials.size()} {}

  std::string config;
  ktune_result_facts_t facts;
};
