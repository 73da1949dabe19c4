#pragma once

#include <map>
#include <vector>

#include "client/identify/predictor.h"

namespace nlq {

// A Predictor run along records. Each one's first state is unknown, and is
// estimated from all of its outputs.
struct Innovations {
  // A column for each time.
  struct Path {
    Matrix states, errors;
  };
  // What records of one length tell of their first state.
  struct Length {
    double count = 0;
    Matrix information;  // O'O.
    Matrix root;         // Of the covariance that is left.
    Matrix evidence;  // The sum of the outer products of O' times the errors.
  };

  Innovations(const Predictor& predictor, const std::vector<Record>& records);

  const Matrix& Whitener(const Record& record) const {
    return record.contrast ? contrast_whitener : whitener;
  }

  Matrix whitener, contrast_whitener;  // Give errors a unit covariance.
  // O: the whitened C A^t, one above another, for the longest record.
  Matrix observability;
  std::map<Index, Length> lengths;
  std::vector<Path> paths;
  double deviance = 0;  // Minus twice the log likelihood.
};

// For each output, the error that counts as none: in an episode, and in a
// contrast.
struct ErrorFloor {
  Vector level, contrast;
};

// Moves the predictor's covariances towards their likeliest values, by
// expectation-maximisation. No error is taken to be below `floor`.
void UpdateCovariances(const Innovations& found,
                       const std::vector<Record>& records,
                       const ErrorFloor& floor, Predictor& predictor);

}  // namespace nlq
