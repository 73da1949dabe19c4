#include "client/identify/quasi_newton.h"

#include <cmath>

#include "client/identify/deviance_slopes.h"
#include "client/math/minimise.h"

namespace nlq {
namespace {

constexpr double kRedundant = 1e-8;
constexpr int kCalls = 8;

// Coordinates in which the deviance would be round if the signals were white,
// and [A B] and C didn't interact. The curvature in each of those is then a
// Kronecker product, so a step costs no more than a run of the filter.
class KroneckerCoordinates {
 public:
  KroneckerCoordinates(const Predictor& predictor,
                       const std::vector<Record>& records,
                       const Innovations& found)
      : origin_(predictor) {
    const Index order = predictor.order();
    const Index width = order + predictor.b.cols();
    const Index n = predictor.c.rows();
    const Matrix by_output = Solve(found.whitener, Matrix::Identity(n, n));
    const double contrast_weight =
        (found.contrast_whitener * by_output).squaredNorm() /
        static_cast<double>(n);
    Matrix moments = Matrix::Zero(width, width);
    for (size_t r = 0; r < records.size(); ++r) {
      moments +=
          (records[r].contrast ? contrast_weight : 1) *
          Gram(Above(found.paths[r].states, records[r].inputs).transpose());
      unit_ += static_cast<double>(found.paths[r].errors.size());
    }
    moments /= unit_;
    dynamics_ = {InverseRoot(Gram(found.observability), kRedundant),
                 InverseRoot(moments, kRedundant)};
    readout_ = {by_output,
                InverseRoot(moments.topLeftCorner(order, order), kRedundant)};
  }

  // What a step of length 1 from the minimum adds to the deviance.
  double unit() const { return unit_; }

  Predictor At(const Vector& theta) const {
    Predictor moved = origin_;
    const Matrix change = dynamics_.Change(theta.head(dynamics_.size()));
    moved.a += change.leftCols(moved.order());
    moved.b += change.rightCols(moved.b.cols());
    moved.c += readout_.Change(theta.tail(readout_.size()));
    return moved;
  }

  // Of the deviance over the unit.
  Vector Gradient(const DevianceSlopes& slopes) const {
    return 2 / unit_ *
           Above(dynamics_.Whiten(Beside(slopes.a, slopes.b)),
                 readout_.Whiten(slopes.c));
  }

 private:
  struct Part {
    Matrix by_row, by_column;

    Index size() const { return by_row.cols() * by_column.cols(); }
    Matrix Change(const Vector& theta) const {
      return Product(
          Product(by_row, theta.reshaped(by_row.cols(), by_column.cols())),
          by_column.transpose());
    }
    Vector Whiten(const Matrix& slopes) const {
      return Product(Product(by_row.transpose(), slopes), by_column).reshaped();
    }
  };

  Predictor origin_;
  double unit_ = 0;
  Part dynamics_, readout_;
};

}  // namespace

Predictor QuasiNewton(const Predictor& predictor,
                      const std::vector<Record>& records,
                      const Innovations& found, double fastest) {
  const KroneckerCoordinates coordinates(predictor, records, found);
  const double unit = coordinates.unit();
  const auto point = [&](const Vector& theta) {
    const Predictor trial = coordinates.At(theta);
    if (!(SpectralRadius(trial.a) <= fastest)) return Point{theta, INFINITY};
    const Innovations there(trial, records);
    return Point{theta, (there.deviance - found.deviance) / unit,
                 coordinates.Gradient({trial, records, there})};
  };
  const Vector gradient = coordinates.Gradient({predictor, records, found});
  return coordinates.At(Minimise(point,
                                 {Vector::Zero(gradient.size()), 0, gradient},
                                 1 / unit, kCalls)
                            .at);
}

}  // namespace nlq
