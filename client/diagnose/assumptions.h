// Equation (1) and Assumptions 4.1 to 4.4. Each check sets the constants that
// its assumption names.
#pragma once

#include "client/diagnose/bounds.h"
#include "client/diagnose/finding.h"
#include "client/diagnose/survey.h"

namespace nlq {

Finding CheckForm(const Survey& survey);
Finding CheckBasis(const Survey& survey, PaperConstants& constants);
Finding CheckCost(const Survey& survey, PaperConstants& constants);
Finding CheckStarts(const Survey& survey, PaperConstants& constants);
Finding CheckControllability(const Survey& survey, PaperConstants& constants);

}  // namespace nlq
