// The life of a server program, for nlq-server and for plants written in C++.
#pragma once

#include <functional>
#include <memory>

#include "common/flags.h"
#include "server/service/server.h"
#include "server/simulated_plant.h"

namespace nlq {

// Declares the flags that every server has.
void DeclareServerFlags(Flags flags, ServerOptions& options);

using PlantLoader =
    std::function<absl::StatusOr<std::unique_ptr<SimulatedPlant>>()>;

// For a server that shares its client's terminal: it logs the warnings of
// `load`, and after that only errors, since the client reports the rest.
PlantLoader Quietly(PlantLoader load);

// Serves the plant until SIGINT or SIGTERM, and prints where it listened and
// what it served.
absl::Status Serve(const PlantLoader& load, const ServerOptions& options);

}  // namespace nlq
