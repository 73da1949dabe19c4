#pragma once

#include <nlq/plant.h>

#include <memory>
#include <variant>
#include <vector>

#include "server/simulator.h"

namespace nlq {

using UserCode = std::variant<sdk::MakeEpisode, sdk::MakeBatch>;

std::unique_ptr<Simulator> MakeUserSimulator(std::vector<double> trim,
                                             UserCode code);

}  // namespace nlq
