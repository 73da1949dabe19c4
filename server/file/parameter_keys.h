#pragma once

#include "common/file/section.h"
#include "server/file/vocabulary.h"

namespace nlq {

// Whose `parameters` they are.
enum class ParameterOwner : uint8_t {
  kFile,
  // Its own names, which needn't be fit for expressions, and values of any
  // type.
  kFmu,
  // The same, and only plain numbers mean anything here.
  kPython,
};

// Makes the parameters known to expressions and to the file's numbers. `file`
// must read its numbers with the constants of `words`.
absl::Status ReadParameters(const Section& file, ParameterOwner owner,
                            Vocabulary& words);

}  // namespace nlq
