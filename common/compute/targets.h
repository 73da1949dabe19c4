// The instruction sets that Highway compiles a kernel for.
#pragma once

// AVX-512, AVX2 and plain arithmetic cover x86-64. Newer Highways add targets.
#define HWY_DISABLED_TARGETS \
  (((2LL << HWY_HIGHEST_TARGET_BIT_X86) - 1) & ~(HWY_AVX3 | HWY_AVX2))
