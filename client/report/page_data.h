// How text and numbers are cut down to go into a page.
#pragma once

#include <string>
#include <vector>

namespace nlq {

// A plant may send text of any length.
std::string Shortened(const std::string& text, size_t limit = 120);

double Rounded(double value, int digits = 4);

// The stride that leaves at most about `points` of `steps`, within bounds that
// suit a chart.
int StrideFor(size_t steps, int points);
inline constexpr int kFewestPoints = 50;
inline constexpr int kMostPoints = 400;

// Keeps the least and the greatest of every two strides, in their order, so
// that thinning hides no oscillation.
std::vector<double> Thinned(const std::vector<double>& values, int stride);

}  // namespace nlq
