// A network's activation functions. They work in float32, on the widest
// vector instructions that the processor has.
#pragma once

#include <cstddef>

namespace nlq {

inline constexpr int kRowBlock = 32;

enum class Activation {
  kTanh,  // Bounded, as a policy's features should be.
  kSilu,  // x / (1 + exp(-x)), which fits products and powers better.
};

// Replaces each of `count` values, a multiple of kRowBlock, and gives the
// function's derivative there.
void Activate(Activation activation, float* values, float* derivatives,
              ptrdiff_t count);

}  // namespace nlq
