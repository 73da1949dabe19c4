#include "client/logs/information.h"

#include <algorithm>
#include <cmath>

#include "client/identify/thresholds.h"
#include "client/logs/thresholds.h"
#include "common/lists.h"

namespace nlq {
namespace {

// Regressions on the past, all on the same rows.
class Past {
 public:
  Past(const Description& plant, const Dataset& data, Index most)
      : data_(data),
        outputs_(Deviations(data.outputs, plant.setpoint)),
        actions_(Deviations(data.actions, plant.trim)),
        lags_(static_cast<int>(
            std::min(most, std::max<Index>(1, kIdentify.most_past_columns /
                                                  (plant.n() + plant.p()))))) {
    for (; lags_ > 0; --lags_) {
      rows_ = Arrange(data, 4 * kIdentify.search_rows, lags_).rows;
      if (rows() >= Index{5} * lags_ * (plant.n() + plant.p())) break;
    }
  }

  Index rows() const { return std::ssize(rows_); }
  int lags() const { return lags_; }
  Matrix At(const Matrix& signals) const { return Pick(signals, rows_); }
  Matrix Outputs() const { return Lagged(data_, outputs_, rows_, 0, lags_); }
  Matrix Actions(int first_lag) const {
    return Lagged(data_, actions_, rows_, first_lag, lags_);
  }
  Matrix ActionsBut(int k) const {
    Matrix others = actions_;
    others.col(k).setZero();
    return Lagged(data_, others, rows_, 0, lags_);
  }

  // Whether the errors fell by more than so many columns give by chance.
  bool Fell(const Vector& before, const Vector& after, Index added,
            Index columns) const {
    const auto freedom = static_cast<double>(added);
    const double chance =
        freedom + kIdentify.significant * std::sqrt(2 * freedom);
    return (((before.array() / after.array()).square() - 1) *
                static_cast<double>(rows() - columns) >
            chance)
        .any();
  }

 private:
  const Dataset& data_;
  Matrix outputs_, actions_;
  int lags_;
  std::vector<int> rows_;
};

// The size of what `columns` and a constant leave of each target.
Vector Left(const Matrix& columns, const Matrix& targets) {
  const Matrix all = Beside(columns, Matrix::Ones(columns.rows(), 1));
  const Matrix centred = targets.rowwise() - targets.colwise().mean();
  return ColumnRms(centred - all * LeastSquares(all, centred)) +
         1e-5 * ColumnRms(centred);
}

// A ramp or a sine wave follows from two of its values, however far apart.
bool IsOneWave(const Dataset& data, const Vector& action) {
  const Index longest =
      std::ranges::max(data.Episodes(), {}, &Dataset::Episode::steps).steps;
  const int gap = static_cast<int>(1 + longest / 50);
  const std::vector<int> rows =
      Arrange(data, kIdentify.search_rows, 2 * gap + 2).rows;
  if (std::ssize(rows) < kLogs.fewest_rows) return false;
  const Matrix now = Pick(action, rows);
  // Two gaps, since a sequence may repeat after one.
  return std::ranges::all_of(std::array{gap, gap + 1}, [&](int lag) {
    const Matrix earlier = Beside(Lagged(data, action, rows, lag, lag),
                                  Lagged(data, action, rows, 2 * lag, 2 * lag));
    return Left(earlier, now)[0] <
           kLogs.least_news * Left(Matrix(now.rows(), 0), now)[0];
  });
}

constexpr Index kControllerLags = 8;

}  // namespace

absl::Status ExpectExcitation(const Description& plant, const Dataset& data) {
  const Past recent(plant, data, kControllerLags);
  const Past past(plant, data, kIdentify.longest_past);
  if (data.rows() < kLogs.fewest_rows || past.lags() == 0) {
    return Failure(
        "the log has too few rows in succession to fit a model: ", data.rows(),
        " steps in ", data.Episodes().size(), " stretches");
  }
  // What the actions' own past leaves of them, and what the outputs then leave.
  const Vector news = Left(recent.Actions(1), recent.At(data.actions));
  const Vector own = Left(Beside(recent.Actions(1), recent.Outputs()),
                          recent.At(data.actions));
  const Matrix all = Beside(past.Outputs(), past.Actions(0));
  const Vector unexplained = Left(all, past.At(data.next));
  for (int k = 0; k < plant.p(); ++k) {
    const auto refuse = [&](const char* cause) {
      return Failure(
          "the log has too little excitation to tell what '", plant.actions[k],
          "' does: ", cause,
          ". Record one in which it also takes random steps of its own");
    };
    if (data.actions.col(k).minCoeff() == data.actions.col(k).maxCoeff())
      return refuse("it never moves");
    if (IsOneWave(data, data.actions.col(k)))
      return refuse("it is a single wave or ramp");
    if (own[k] < kLogs.least_news * news[k]) {
      return refuse("it only follows the outputs, through a controller");
    }
    if (!past.Fell(Left(Beside(past.Outputs(), past.ActionsBut(k)),
                        past.At(data.next)),
                   unexplained, past.lags() + 1, all.cols())) {
      return refuse(
          "no effect of it stands out from the noise and the other signals");
    }
  }
  return absl::OkStatus();
}

void MoveToRest(const Dataset& data, Description& plant) {
  const Past past(plant, data, kIdentify.longest_past);
  const Index n = plant.n();
  const Index p = plant.p();
  const Index each = past.lags() + 1;
  const Matrix fit =
      LeastSquares(Beside(Beside(past.Outputs(), past.Actions(0)),
                          Matrix::Ones(past.rows(), 1)),
                   Deviations(past.At(data.next), plant.setpoint))
          .transpose();
  // What a lasting shift of each signal adds to the drift.
  Matrix drift = -Matrix::Identity(n, n + p);
  for (Index lag = 0; lag < each; ++lag) {
    drift += Beside(fit.middleCols(lag * n, n),
                    fit.middleCols(each * n + lag * p, p));
  }
  const std::vector<double> origin = Join(plant.setpoint, plant.trim);
  const Vector spread =
      ColumnRms(Deviations(Beside(data.outputs, data.actions), origin));
  drift *= spread.asDiagonal();
  const Vector shift =
      -drift.transpose() * Solve(Gram(drift.transpose()), fit.rightCols(1));
  if (!(shift.array().abs() < 1).all()) return;  // The data don't reach there.
  const Vector rest = ToVector(origin) + shift.cwiseProduct(spread);
  plant.setpoint = ToRows(rest.head(n));
  plant.trim = ToRows(rest.tail(p));
}

// Sims's test: only through feedback can later actions tell of an output's
// noise.
bool IsClosedLoop(const Description& plant, const Dataset& data) {
  const Past past(plant, data, kIdentify.longest_past);
  const int lag = std::min(3, past.lags() / 2);
  const Matrix outputs = past.Outputs();
  const Matrix output = outputs.middleCols(Index{lag} * plant.n(), plant.n());
  const Matrix earlier =
      outputs.rightCols(Index{past.lags() - lag} * plant.n());
  const Matrix all = Beside(earlier, past.Actions(0));
  return past.Fell((1 - kLogs.least_news) *
                       Left(Beside(earlier, past.Actions(lag + 1)), output),
                   Left(all, output), Index{lag + 1} * plant.p(), all.cols());
}

}  // namespace nlq
