#include "server/plant_id.h"

#include <absl/strings/escaping.h>
#include <openssl/sha.h>

namespace nlq {

std::string PlantId(const std::string& definition) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(definition.data()),
         definition.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

void ExtendPlantId(const std::string& code, Description& plant) {
  plant.plant_id = PlantId(plant.plant_id + PlantId(code));
}

}  // namespace nlq
