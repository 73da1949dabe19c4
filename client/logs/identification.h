// All that nlq identify finds, and the files that say so.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/logs/log_fit.h"

namespace nlq {

struct Identification {
  std::string plant_file;
  std::vector<std::pair<std::string, std::string>> summary;  // Labels and text.
  std::string page;
};

// Without a `validation` log, the end of the experience is kept aside from a
// first fit.
Identification IdentifyFromLog(const Experience& experience,
                               const std::optional<Log>& validation,
                               Index rows_read);

}  // namespace nlq
