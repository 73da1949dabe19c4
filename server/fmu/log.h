// Where an FMU's own warnings and errors go: to standard error, a few a second
// at most, since a thousand episodes may each repeat them at every step.
#pragma once

#include "server/fmu/library.h"

namespace nlq {

void LogFmi2(void* environment, const char* instance, FmiStatus status,
             const char* category, const char* format, ...);
void LogFmi3(void* environment, FmiStatus status, const char* category,
             const char* message);

}  // namespace nlq
