// A cart with an upright pole, as an FMI 2.0 co-simulation FMU. It stands in
// for one that a modelling tool would export, and spells out the standard's
// types so that a C compiler is all that it needs.
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { kOk = 0, kDiscard = 2, kError = 3 };
// The value references of modelDescription.xml.
enum { kPos, kVel, kTheta, kOmega, kForce, kCart, kPole, kLength, kCount };

static void Derivative(const double* v, const double* x, double* slope) {
  const double gravity = 9.81, s = sin(x[kTheta]), c = cos(x[kTheta]);
  const double swing = v[kLength] * x[kOmega] * x[kOmega] - gravity * c;
  const double push =
      (v[kForce] + v[kPole] * s * swing) / (v[kCart] + v[kPole] * s * s);
  slope[kPos] = x[kVel];
  slope[kVel] = push;
  slope[kTheta] = x[kOmega];
  slope[kOmega] = (gravity * s - push * c) / v[kLength];
}

// One Runge-Kutta step.
int fmi2DoStep(double* v, double time, double size, int no_going_back) {
  const double reach[] = {0, 0.5, 0.5, 1}, weight[] = {1, 2, 2, 1};
  double x[4], slope[4] = {0}, sum[4] = {0};
  for (int stage = 0; stage < 4; ++stage) {
    for (int i = 0; i < 4; ++i) x[i] = v[i] + size * reach[stage] * slope[i];
    Derivative(v, x, slope);
    for (int i = 0; i < 4; ++i) sum[i] += weight[stage] * slope[i];
  }
  for (int i = 0; i < 4; ++i) v[i] += size / 6 * sum[i];
  return kOk;
}

int fmi2Reset(double* v) {
  const double start[kCount] = {[kCart] = 1, [kPole] = 0.3, [kLength] = 0.6};
  memcpy(v, start, sizeof start);
  return kOk;
}

void* fmi2Instantiate(const char* name, int kind, const char* guid,
                      const char* resources, const void* callbacks, int visible,
                      int logging) {
  double* v = malloc(kCount * sizeof *v);
  if (v) fmi2Reset(v);
  return v;
}

void fmi2FreeInstance(double* v) { free(v); }

int fmi2GetReal(double* v, const unsigned* references, size_t count,
                double* values) {
  for (size_t i = 0; i < count; ++i) {
    if (references[i] >= kCount) return kError;
    values[i] = v[references[i]];
  }
  return kOk;
}

int fmi2SetReal(double* v, const unsigned* references, size_t count,
                const double* values) {
  for (size_t i = 0; i < count; ++i) {
    if (references[i] >= kCount) return kError;
    v[references[i]] = values[i];
  }
  return kOk;
}

const char* fmi2GetVersion(void) { return "2.0"; }
const char* fmi2GetTypesPlatform(void) { return "default"; }

// The standard wants every function to exist. These ignore their arguments.
#define ANSWER(name, status) \
  int fmi2##name(void* instance) { return status; }
ANSWER(SetDebugLogging, kOk)
ANSWER(SetupExperiment, kOk)
ANSWER(EnterInitializationMode, kOk)
ANSWER(ExitInitializationMode, kOk)
ANSWER(Terminate, kOk)
ANSWER(GetInteger, kError)
ANSWER(GetBoolean, kError)
ANSWER(GetString, kError)
ANSWER(SetInteger, kError)
ANSWER(SetBoolean, kError)
ANSWER(SetString, kError)
ANSWER(GetFMUstate, kError)
ANSWER(SetFMUstate, kError)
ANSWER(FreeFMUstate, kError)
ANSWER(SerializedFMUstateSize, kError)
ANSWER(SerializeFMUstate, kError)
ANSWER(DeSerializeFMUstate, kError)
ANSWER(GetDirectionalDerivative, kError)
ANSWER(SetRealInputDerivatives, kError)
ANSWER(GetRealOutputDerivatives, kError)
ANSWER(CancelStep, kError)
ANSWER(GetStatus, kDiscard)
ANSWER(GetRealStatus, kDiscard)
ANSWER(GetIntegerStatus, kDiscard)
ANSWER(GetBooleanStatus, kDiscard)
ANSWER(GetStringStatus, kDiscard)
