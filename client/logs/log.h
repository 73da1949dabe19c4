// From log files to the rows that are fitted.
#pragma once

#include <string>
#include <vector>

#include "client/identify/dataset.h"
#include "common/status.h"

namespace nlq {

struct Log {
  double dt = 0;  // 0 if neither the files nor the caller has one.
  // Stretches with no hole: a row for each step, of the outputs and then the
  // actions. Of long files, these are the pieces in which most happens.
  std::vector<Matrix> stretches;
  Index rows_read = 0;

  Index rows() const;
};

// With a `dt` of 0, the first file's is used. An error names the file.
absl::StatusOr<Log> ReadLogs(const std::vector<std::string>& paths,
                             const std::vector<std::string>& outputs,
                             const std::vector<std::string>& actions,
                             double dt);

// Each stretch is an episode, with costs that are NaN.
Dataset ToDataset(const std::vector<Matrix>& stretches, Index outputs);

}  // namespace nlq
