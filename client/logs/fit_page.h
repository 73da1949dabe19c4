// A web page that draws measured against simulated outputs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "client/logs/free_run.h"

namespace nlq {

struct DrawnRun {
  const char* title;
  const Dataset* data;
  const FreeRun* run;
};

std::string RenderFitPage(
    const Description& plant,
    const std::vector<std::pair<std::string, std::string>>& summary,
    const std::vector<DrawnRun>& runs);

}  // namespace nlq
