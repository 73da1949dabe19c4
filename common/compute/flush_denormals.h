#pragma once

namespace nlq {

// While one lives, this thread takes numbers below 1e-308 as zero. A settled
// episode decays into that range, where some processors are 100 times slower.
// Nested ones cost nothing.
class FlushDenormals {
 public:
  FlushDenormals();
  ~FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
};

}  // namespace nlq
