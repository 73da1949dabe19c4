// A fit to errors one step ahead leaves to the filter what the model's form
// lacks, and may then simulate badly. These fit the free run instead. Data from
// a closed loop would bias them.
#pragma once

#include <optional>

#include "client/identify/predictor.h"

namespace nlq {

// `predictor`, unless a refinement of it or a simpler model, perhaps with more
// terms, gains more than noise can explain.
Predictor Refine(const Description& plant, const Dataset& data,
                 const Predictor& predictor);

// A few lags and a dead time, for a log of a few steps, which may be known to
// start from rest at the operating point. Null if its episodes are too short.
std::optional<Predictor> FitStepResponse(const Description& plant,
                                         const Dataset& data, bool from_rest);

}  // namespace nlq
