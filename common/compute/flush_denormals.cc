#include "common/compute/flush_denormals.h"

#ifdef __x86_64__
#include <pmmintrin.h>

namespace nlq {
namespace {

thread_local int depth = 0;
thread_local unsigned saved_mode = 0;

}  // namespace

FlushDenormals::FlushDenormals() {
  if (depth++ > 0) return;
  saved_mode = _mm_getcsr();
  _mm_setcsr(saved_mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}

FlushDenormals::~FlushDenormals() {
  if (--depth == 0) _mm_setcsr(saved_mode);
}

}  // namespace nlq
#else
nlq::FlushDenormals::FlushDenormals() = default;
nlq::FlushDenormals::~FlushDenormals() = default;
#endif
