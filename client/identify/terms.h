// The functions of a plant's states and actions that fits are built from.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/math/matrix.h"
#include "common/compute/graph.h"
#include "common/description.h"

namespace nlq {

// A product of expressions, kept sorted. The empty product is 1.
using Term = std::vector<std::string>;
using Terms = std::vector<Term>;

// The term as one expression, such as "theta^2*sin(theta)".
std::string ToExpression(const Term& term);

// Each state less its setpoint, then each action less its trim.
std::vector<std::string> DeviationExpressions(const Description& plant);

// The terms at `z`: the physical states, then the actions. Every factor must be
// known to parse.
Nodes AddTerms(const Description& plant, const Terms& terms, const Nodes& z,
               Graph& graph);

// Whether the term is free of the actions.
bool IsOfOutputs(const Description& plant, const Term& term);

// Terms worth trying beside those `in_use`, about `count` at most: low powers,
// shapes that are common in physics, and products of these with the terms in
// use. `points` has a column for each state, and perhaps for each action, and
// decides which shapes suit a variable's range.
Terms CandidateTerms(const Description& plant,
                     std::span<const std::string> basis, const Matrix& points,
                     const Terms& in_use, Index count, uint64_t seed);

}  // namespace nlq
