#pragma once

#include <span>
#include <string>

#include "client/identify/dataset.h"
#include "client/identify/terms.h"

namespace nlq {

// Sets `data.lag` to the one under which the plain terms and `picked` fit best,
// or to none unless that fit is far better.
void FitLag(const Description& plant, std::span<const std::string> basis,
            const Terms& picked, Dataset& data);

}  // namespace nlq
