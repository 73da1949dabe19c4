#pragma once

#include <memory>

#include "server/equations/dynamics.h"
#include "server/simulator.h"

namespace nlq {

// Its episodes must be given their starts.
std::unique_ptr<Simulator> MakeEquationSimulator(Stepper stepper);

}  // namespace nlq
