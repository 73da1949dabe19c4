// A bouncing ball for model exchange, which aborts at a call in the wrong mode.
// Compile it with -DFMI=2 or -DFMI=3; test_fmu_exchange.py describes it.
//
//   h' = v,  v' = lift - 10,  fast' = 1e6 (h - fast)
//
// It bounces back at 80% of its speed, counts a tick each quarter of a second,
// and asks to stop above a height of 50.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kH, kV, kFast, kTicks, kLift, kCount, kStates = kTicks };
enum { kNew = 1, kInit = 2, kEvent = 4, kContinuous = 8, kEnded = 16 };

#if FMI == 2
typedef int Bool;
#define NAME(name) fmi2##name
#else
typedef bool Bool;
#define NAME(name) fmi3##name
#endif

typedef struct {
  int mode;
  bool settled;
  double time, v[kCount];
} Model;

static int Enter(Model* m, int from, int to) {
  if (!(m->mode & from)) {
    fprintf(stderr, "VIOLATION in mode %d\n", m->mode);
    abort();
  }
  m->mode = to;
  return 0;
}

static int Within(Model* m, int modes) { return Enter(m, modes, m->mode); }

static Model* Create(void) {
  Model* m = malloc(sizeof *m);
  *m = (Model){.mode = kNew, .v = {[kH] = 1}};
  return m;
}

static int Set(Model* m, const unsigned* at, size_t count, const double* from) {
  for (size_t i = 0; i < count; ++i) m->v[at[i]] = from[i];
  return Within(m, kNew | kInit | kEvent);
}

static int Get(Model* m, const unsigned* at, size_t count, double* to) {
  for (size_t i = 0; i < count; ++i) to[i] = m->v[at[i]];
  return Within(m, ~kNew);
}

static int Rates(Model* m, double* rates) {
  rates[kH] = m->v[kV];
  rates[kV] = m->v[kLift] - 10;
  rates[kFast] = 1e6 * (m->v[kH] - m->v[kFast]);
  return Within(m, kEvent | kContinuous);
}

// A bounce takes a second round.
static int Update(Model* m, Bool* again, Bool* has_next, double* next) {
  *again = m->v[kH] <= 0 && m->v[kV] < 0;
  if (*again) m->v[kV] *= -0.8;
  if (m->time >= (m->v[kTicks] + 1) / 4) ++m->v[kTicks];
  *has_next = true;
  *next = (m->v[kTicks] + 1) / 4;
  m->settled = !*again;
  return Within(m, kEvent);
}

int NAME(EnterInitializationMode)(Model* m) { return Enter(m, kNew, kInit); }
int NAME(ExitInitializationMode)(Model* m) { return Enter(m, kInit, kEvent); }
int NAME(Terminate)(Model* m) { return Enter(m, kEvent | kContinuous, kEnded); }
void NAME(FreeInstance)(Model* m) { free(m); }

int NAME(EnterEventMode)(Model* m) {
  m->settled = false;
  return Enter(m, kContinuous, kEvent);
}

int NAME(EnterContinuousTimeMode)(Model* m) {
  return Enter(m, m->settled ? kEvent : 0, kContinuous);
}

int NAME(SetTime)(Model* m, double time) {
  m->time = time;
  return Within(m, kContinuous);
}

int NAME(SetContinuousStates)(Model* m, const double* x, size_t count) {
  memcpy(m->v, x, count * sizeof *x);
  return Within(m, count == kStates ? kContinuous : 0);
}

int NAME(GetContinuousStates)(Model* m, double* x, size_t count) {
  memcpy(x, m->v, count * sizeof *x);
  return 0;
}

int NAME(GetNominalsOfContinuousStates)(Model* m, double* x, size_t count) {
  for (size_t i = 0; i < count; ++i) x[i] = 1;
  return 0;
}

int NAME(GetEventIndicators)(Model* m, double* values, size_t count) {
  values[0] = m->v[kH];
  return 0;
}

int NAME(CompletedIntegratorStep)(Model* m, Bool no_going_back, Bool* event,
                                  Bool* terminate) {
  *event = false;
  *terminate = m->v[kH] > 50;
  return Within(m, kContinuous);
}

#if FMI == 2
typedef struct {
  Bool again, terminate, nominals_changed, values_changed, has_next;
  double next;
} EventInfo;

Model* fmi2Instantiate(const char* name, int kind) {
  return kind == 0 ? Create() : NULL;
}
int fmi2SetupExperiment(Model* m) { return Within(m, kNew); }
int fmi2GetDerivatives(Model* m, double* rates) { return Rates(m, rates); }
int fmi2NewDiscreteStates(Model* m, EventInfo* info) {
  return Update(m, &info->again, &info->has_next, &info->next);
}
#define REAL(verb) fmi2##verb##Real
#else
Model* fmi3InstantiateModelExchange(void) { return Create(); }
int fmi3GetContinuousStateDerivatives(Model* m, double* rates) {
  return Rates(m, rates);
}
int fmi3UpdateDiscreteStates(Model* m, Bool* again, Bool* terminate,
                             Bool* nominals_changed, Bool* values_changed,
                             Bool* has_next, double* next) {
  return Update(m, again, has_next, next);
}
int fmi3GetNumberOfContinuousStates(Model* m, size_t* count) {
  *count = kStates;
  return 0;
}
int fmi3GetNumberOfEventIndicators(Model* m, size_t* count) {
  *count = 1;
  return 0;
}
#define REAL(verb) fmi3##verb##Float64
#endif

int REAL(Set)(Model* m, const unsigned* at, size_t count, const double* from) {
  return Set(m, at, count, from);
}
int REAL(Get)(Model* m, const unsigned* at, size_t count, double* to) {
  return Get(m, at, count, to);
}
