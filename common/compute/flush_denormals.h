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

 private:
  unsigned outer_mode_ = 0;
};

// TBB gives each task the usual arithmetic, even on a thread that was flushing.
// While one of these lives, the FlushDenormals around it don't count.
class FreshTask {
 public:
  FreshTask();
  ~FreshTask();
  FreshTask(const FreshTask&) = delete;
  FreshTask& operator=(const FreshTask&) = delete;

 private:
  int outer_depth_;
};

}  // namespace nlq
