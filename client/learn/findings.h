// What a run takes from its options and its model, and tells the user.
#pragma once

#include <string>
#include <vector>

#include "client/learn/guided_state.h"

namespace nlq {

// That of --start, --basis or the plant.
std::vector<std::string> GivenBasis(const Iteration& run);

// The given basis, an offset while the model shows one, and any terms chosen.
std::vector<std::string> CurrentBasis(const Iteration& run);

// Long enough for the model's LQR loop to settle in, unless one is given. Very
// long episodes only repeat their steady state, and are cut short.
int ChooseHorizon(const Iteration& run);

// Replaces the run's notes with what the model now shows.
void NoteFindings(const Iteration& run);

}  // namespace nlq
