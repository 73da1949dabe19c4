// Checkpoints of earlier releases.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace nlq {

// Brings a run's fields, and its method's CBOR, from format 1 to format 2. Its
// data and policies are kept, and its model is fitted anew from the data.
void MigrateFromFormat1(nlohmann::json& run, std::vector<uint8_t>& method);

}  // namespace nlq
