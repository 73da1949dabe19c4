#include "common/compute/flush_denormals.h"

#include <utility>

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace nlq {
namespace {

thread_local int flush_depth = 0;

}  // namespace

FlushDenormals::FlushDenormals() {
  if (flush_depth++ > 0) return;
#ifdef __x86_64__
  outer_mode_ = _mm_getcsr();
  _mm_setcsr(outer_mode_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

FlushDenormals::~FlushDenormals() {
  if (--flush_depth > 0) return;
#ifdef __x86_64__
  _mm_setcsr(outer_mode_);
#endif
}

FreshTask::FreshTask() : outer_depth_(std::exchange(flush_depth, 0)) {}

FreshTask::~FreshTask() { flush_depth = outer_depth_; }

}  // namespace nlq
