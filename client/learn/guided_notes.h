// What the guided method has to tell the user beside its verdict.
#pragma once

#include <string>
#include <vector>

#include "client/learn/guided_state.h"
#include "client/learn/options.h"

namespace nlq {

// Of the plant, and so true of any policy.
std::vector<std::string> PlantNotes(const LearnOptions& options,
                                    const Model& model,
                                    const GuidedState& state, int horizon);

std::vector<std::string> PolicyNotes(const Design& design,
                                     const Synthesis& synthesis);

}  // namespace nlq
