#include "client/logs/log.h"

#include <algorithm>
#include <cmath>

#include "client/logs/sampling.h"
#include "client/logs/thresholds.h"
#include "common/files.h"
#include "common/lists.h"

namespace nlq {
namespace {

absl::StatusOr<LogTable> ReadTable(const std::string& path,
                                   const std::vector<std::string>& columns) {
  NLQ_ASSIGN_OR_RETURN(const std::string text,
                       ReadFile(path, kLogs.most_bytes));
  absl::StatusOr<LogTable> table = ParseLog(text, columns);
  NLQ_RETURN_IF_ERROR(Within(path, table.status()));
  return table;
}

// Keeps the pieces in which the actions vary most, in their order.
void KeepLiveliest(Index actions, Log& log) {
  if (log.rows() <= kLogs.fit_rows) return;
  std::vector<Matrix> pieces;
  for (const Matrix& stretch : log.stretches) {
    for (Index first = 0; first + 1 < stretch.rows();
         first += kLogs.piece_rows) {
      pieces.emplace_back(stretch.middleRows(
          first, std::min(kLogs.piece_rows, stretch.rows() - first)));
    }
  }
  Eigen::ArrayXXd squares(pieces.size(), actions);
  for (Index k = 0; k < squares.rows(); ++k) {
    const Matrix moves =
        pieces[k].topRightCorner(pieces[k].rows() - 1, actions);
    squares.row(k) =
        (moves.rowwise() - moves.colwise().mean()).colwise().squaredNorm();
  }
  const Vector shares =
      (squares.rowwise() / (squares.colwise().sum() + 1e-300)).rowwise().sum();
  std::vector<int> kept;
  Index rows = 0;
  for (const int k : LargestFirst(shares)) {
    rows += pieces[k].rows();
    if (rows > kLogs.fit_rows) break;
    kept.push_back(k);
  }
  std::ranges::sort(kept);
  log.stretches.clear();
  for (const int k : kept) log.stretches.push_back(std::move(pieces[k]));
}

}  // namespace

Index Log::rows() const {
  Index rows = 0;
  for (const Matrix& stretch : stretches) rows += stretch.rows();
  return rows;
}

absl::StatusOr<Log> ReadLogs(const std::vector<std::string>& paths,
                             const std::vector<std::string>& outputs,
                             const std::vector<std::string>& actions,
                             double dt) {
  Log log{dt};
  for (const std::string& path : paths) {
    NLQ_ASSIGN_OR_RETURN(LogTable table,
                         ReadTable(path, Join(outputs, actions)));
    log.rows_read += table.values.rows();
    const absl::StatusOr<SampledLog> sampled =
        Sample(std::move(table), std::ssize(actions), log.dt);
    NLQ_RETURN_IF_ERROR(Within(path, sampled.status()));
    if (sampled->stretches.empty())
      return BadInput(path,
                      ": no two rows in succession have all their values");
    log.dt = sampled->dt;
    log.stretches.insert(log.stretches.end(), sampled->stretches.begin(),
                         sampled->stretches.end());
    KeepLiveliest(std::ssize(actions), log);
  }
  return log;
}

Dataset ToDataset(const std::vector<Matrix>& stretches, Index outputs) {
  Dataset data;
  for (const Matrix& stretch : stretches) {
    const Index steps = stretch.rows() - 1;
    data.outputs = Above(data.outputs, stretch.topLeftCorner(steps, outputs));
    data.actions = Above(
        data.actions, stretch.topRightCorner(steps, stretch.cols() - outputs));
    data.next = Above(data.next, stretch.bottomLeftCorner(steps, outputs));
    data.starts = Above(data.starts, stretch.topLeftCorner(1, outputs));
    data.times = Join(std::move(data.times), Range(steps));
  }
  data.costs = Matrix::Constant(data.rows(), 1, NAN);
  data.partners.assign(data.rows(), -1);
  return data;
}

}  // namespace nlq
