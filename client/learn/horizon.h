#pragma once

#include <optional>
#include <string>

#include "client/identify/linear_fit.h"
#include "client/learn/options.h"
#include "common/description.h"

namespace nlq {

// That of --horizon or the plant, or 0 if there is none.
int GivenHorizon(const LearnOptions& options, const Description& plant);

// With none given, long enough for the fit's LQR loop to settle in, as far as
// that is worth simulating. Very long episodes only repeat their steady state,
// and are cut short.
int ChooseHorizon(int given, const LinearFit& fit);

// For the summary, if `chosen` isn't the one given.
std::optional<std::string> HorizonNote(int given, int chosen);

}  // namespace nlq
