#include "client/learn/options.h"

#include "client/synthesise/synthesis.h"
#include "common/features.h"

namespace nlq {

bool RequiresMargins(const LearnOptions& options) {
  return options.gain_margin > 0 || options.phase_margin > 0;
}

std::vector<std::string> OutputTerms(const Description& plant,
                                     const Policy& policy) {
  std::vector<std::string> terms = policy.basis;
  std::erase_if(terms, [&](const std::string& term) {
    return !EvaluateFeatures(plant, {&term, 1}, plant.setpoint).ok();
  });
  return terms;
}

PolicyClass ClassOf(const LearnOptions& options, const Description& plant) {
  PolicyClass form{.auto_basis = options.auto_basis ||
                                 (!options.basis && plant.basis.empty()),
                   .most_memory = options.memory};
  if (options.start) {
    form.basis = OutputTerms(plant, *options.start);
  } else if (!options.auto_basis) {
    form.basis = options.basis.value_or(plant.basis);
  }
  return form;
}

}  // namespace nlq
