#pragma once

#include <string>

#include "common/description.h"

namespace nlq {

// The SHA-256 of a plant's definition, in hexadecimal.
std::string PlantId(const std::string& definition);

// Makes the plant's id depend on `code` too: a file's bytes or a digest.
void ExtendPlantId(const std::string& code, Description& plant);

}  // namespace nlq
