#include "client/identify/instruments.h"

namespace nlq {

Matrix Instruments(const Description& plant, const Dataset& data,
                   const std::vector<int>& rows, const Matrix& more) {
  constexpr double kMemory = 0.8;
  const Matrix z = Beside(Deviations(data.states, plant.setpoint),
                          Deviations(Effective(plant, data), plant.trim));
  // A fading sum of the past averages the sensors' noise.
  Matrix past = Matrix::Zero(z.rows(), z.cols());
  for (Index row = 1; row < z.rows(); ++row) {
    if (data.times[row] == 0) continue;
    past.row(row) = kMemory * past.row(row - 1) + z.row(row - 1);
  }
  Matrix all =
      Beside(Pick(Beside(past, data.excitation), rows), Pick(z, rows, 1));
  all = Beside(Beside(all, more), Matrix::Ones(all.rows(), 1));
  return all * InverseRoot(Gram(all), 1e-10);
}

Matrix WindowSums(const Dataset& data, const std::vector<int>& rows,
                  const Matrix& values) {
  constexpr int kWindow = 10;
  Matrix sums(rows.size(), values.cols());
  for (Index i = 0; i < sums.rows(); ++i) {
    int length = 1;
    while (length < kWindow && rows[i] + length < data.rows() &&
           data.times[rows[i] + length] > 0) {
      ++length;
    }
    sums.row(i) = values.middleRows(rows[i], length).colwise().sum();
  }
  return sums;
}

Matrix Predicted(const Matrix& instruments, const Matrix& columns) {
  return instruments * Matrix(instruments.transpose() * columns);
}

}  // namespace nlq
