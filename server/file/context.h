#pragma once

#include <filesystem>

#include "server/file/vocabulary.h"
#include "server/workers/options.h"

namespace nlq {

// What reading a plant needs besides the file's keys.
struct FileContext {
  std::filesystem::path folder;  // Of the plant file; absolute.
  WorkerOptions workers;
  Vocabulary& words;
};

}  // namespace nlq
