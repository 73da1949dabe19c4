#pragma once

#include <string>

namespace nlq {

// The SHA-256 of a plant's definition, in hexadecimal.
std::string PlantId(const std::string& definition);

}  // namespace nlq
