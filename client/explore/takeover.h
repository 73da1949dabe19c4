// When the default method hands a plant over to `explore`. Each function gives
// the reason, for the summary, or nothing if the plant is a regulator's job.
#pragma once

#include <optional>
#include <string>

#include "client/learn/options.h"
#include "client/learn/probe.h"

namespace nlq {

// Whether each action is limited on both sides.
bool HasActionLimits(const Description& plant);

// Whether the plant has limits to search within, and the user has asked for no
// particular kind of controller. What may be hardware is never driven through
// its whole range unasked.
bool MayExplore(const LearnOptions& options, const Description& plant);

// Whether the cost gives no hint of where to go.
bool ChargesActionsAlone(const Description& plant, const Probe& probe);

// The cost isn't a bowl around a setpoint that the plant can be at.
std::optional<std::string> LacksSetpoint(const Description& plant,
                                         const Probe& probe);

// An angle starts on the far side of its circle, and in the latest `data` the
// controllers have left it there.
std::optional<std::string> NeedsSwingUp(const Description& plant,
                                        const Dataset& data);

}  // namespace nlq
