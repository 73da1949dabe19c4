// What the paper promises for a plant and a policy, given their constants.
#pragma once

#include "client/diagnose/bounds.h"
#include "client/diagnose/finding.h"
#include "client/diagnose/survey.h"

namespace nlq {

// Equation (3) and Lemma A.4.
Finding CheckAdmissible(const Survey& survey, const PaperConstants& constants);

// Theorem 4.5. `assumptions` is the worst verdict on those that it rests on.
Finding CheckTheorem(const Survey& survey, const PaperConstants& constants,
                     Judgement assumptions);

}  // namespace nlq
