// An FMU that aborts at any call out of the standard's order, and misbehaves on
// request. Compile it with -DFMI=2 or -DFMI=3; fmus.py describes its variables.
//
//   x <- x + h v
//   v <- v + h (gain u - k x + bias + time + (on ? strlen(label) : 0)
//               + w[1] + 10 w[2])
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kOk, kWarning, kDiscard, kError, kFatal };
enum {
  kX,
  kV,
  kKelvin,
  kU,
  kBias,
  kOn,
  kW,
  kK = 8,
  kX0,
  kFault,
  kLabel,
  kCount
};
enum { kNew = 1, kSetUp = 2, kInit = 4, kStep = 8, kEnded = 16, kBroken = 32 };
enum {
  kCrash = 5,
  kHang,
  kStop,
  kFromX0,
  kNoStart,
  kChatty,
  kHeavy
};  // Faults, after statuses.

#if FMI == 2
typedef int Bool;
typedef void (*Log)(void*, const char*, int, const char*, const char*, ...);
#define NAME(name) fmi2##name
#define SIZE
#define SAY(m, status) (m)->log(NULL, "", status, "", "x is %s", "secret")
#else
typedef bool Bool;
typedef void (*Log)(void*, int, const char*, const char*);
#define NAME(name) fmi3##name
#define SIZE , size_t size
#define SAY(m, status) (m)->log(NULL, status, "", "x is secret")
#endif

typedef struct {
  int mode;
  double v[kCount], gain, time;
  bool stopped, fresh_inputs;
  Log log;  // Null unless logging is on.
  char* weight;
  char ballast[1 << 15];  // So that a leaked instance shows.
} Model;

static bool corrupted;
static int instances;

#define REQUIRE(condition)                                          \
  if (corrupted || !(condition)) {                                  \
    fprintf(stderr, "VIOLATION in %s: %s\n", __func__, #condition); \
    abort();                                                        \
  }

static Model* Create(const char* token, const char* gain_file, Log log) {
  REQUIRE(strcmp(token, "{strict}") == 0 && !(ONCE && instances++));
  Model* m = malloc(sizeof *m);
  *m = (Model){.mode = kNew, .v = {[kX] = 0.25, [kK] = 1}, .log = log};
  FILE* file = fopen(gain_file, "r");
  REQUIRE(file && fscanf(file, "%lf", &m->gain) == 1);
  fclose(file);
  return m;
}

static int Answer(Model* m, int status) {
  if (status != kOk && m->log) SAY(m, status);
  if (status == kError) m->mode = kBroken;
  corrupted = status == kFatal;
  return status;
}

static int Step(Model* m, double time, double h) {
  double* v = m->v;
  REQUIRE(m->mode == kStep && !m->stopped && h > 0);
  REQUIRE(time > m->time - 1e-9 && time < m->time + 1e-9);
  const double force = m->gain * v[kU] - v[kK] * v[kX] + v[kBias] + time +
                       v[kOn] * v[kLabel] + v[kW] + 10 * v[kW + 1];
  v[kX] += h * v[kV];
  v[kV] += h * force;
  m->time += h;
  if (v[kFault] == kChatty) printf("chatter\n");
  m->fresh_inputs = false;
  const int fault = v[kX] > 5 ? (int)v[kFault] : kOk;
  if (fault == kCrash) abort();
  while (fault == kHang) pause();
  m->stopped = fault == kStop;
  if (m->stopped) return FMI == 2 ? kDiscard : kOk;
  return Answer(m, fault <= kFatal ? fault : kOk);
}

static void Set(Model* m, unsigned reference, double value) {
  const bool is_input = reference >= kU && reference < kK;
  REQUIRE(m->mode & (is_input ? kNew * (FMI == 3) | kSetUp | kInit | kStep
                              : kNew | kSetUp | kInit));
  REQUIRE(reference != kKelvin && reference < kCount);
  m->v[reference] = value;
  m->fresh_inputs = m->mode == kStep;
}

static double Get(Model* m, unsigned reference) {
  REQUIRE(m->mode & (kInit | kStep | kEnded) && !m->fresh_inputs);
  return reference == kKelvin ? m->v[kX] + 273 : m->v[reference];
}

#define ACCESS(Name, Type)                                                 \
  int NAME(Set##Name)(Model * m, const unsigned* references, size_t count, \
                      const Type* values SIZE) {                           \
    for (size_t i = 0; i < count; ++i) Set(m, references[i], values[i]);   \
    return kOk;                                                            \
  }                                                                        \
  int NAME(Get##Name)(Model * m, const unsigned* references, size_t count, \
                      Type* values SIZE) {                                 \
    for (size_t i = 0; i < count; ++i) values[i] = Get(m, references[i]);  \
    return kOk;                                                            \
  }
ACCESS(Boolean, Bool)

int NAME(SetString)(Model* m, const unsigned* references, size_t count,
                    const char** values SIZE) {
  Set(m, references[0], strlen(values[0]));
  return kOk;
}

int NAME(ExitInitializationMode)(Model* m) {
  REQUIRE(m->mode == kInit);
  m->mode = kStep;
  if (m->v[kFault] == kHeavy) m->weight = memset(malloc(12 << 20), 1, 12 << 20);
  if (m->v[kFault] == kFromX0) m->v[kX] = m->v[kX0];
  return Answer(m, m->v[kFault] == kNoStart ? kError : kOk);
}

int NAME(Terminate)(Model* m) {
  REQUIRE(m->mode == kStep);
  m->mode = kEnded;
  return kOk;
}

void NAME(FreeInstance)(Model* m) {
  REQUIRE(m->mode != kStep);
  free(m->weight);
  free(m);
}

#if FMI == 2
ACCESS(Real, double)
ACCESS(Integer, int)

Model* fmi2Instantiate(const char* name, int kind, const char* guid,
                       const char* uri, const Log* callbacks, Bool visible,
                       Bool logging) {
  char path[4096] = "";
  REQUIRE(kind == 1 && strncmp(uri, "file:///", 8) == 0 && !strchr(uri, ' '));
  char* to = path;
  for (uri += 7; *uri; ++uri, ++to) {
    *to = *uri;
    if (*uri == '%' && sscanf(uri + 1, "%2hhx", (unsigned char*)to)) uri += 2;
  }
  return Create(guid, strcat(path, "/gain.txt"), logging ? callbacks[0] : NULL);
}

int fmi2SetupExperiment(Model* m, Bool has_tolerance, double tolerance,
                        double start, Bool has_stop, double stop) {
  REQUIRE(m->mode == kNew && has_tolerance && tolerance == 1e-7);
  m->mode = kSetUp;
  m->time = start;
  return kOk;
}

int fmi2EnterInitializationMode(Model* m) {
  REQUIRE(m->mode == kSetUp);
  m->mode = kInit;
  return kOk;
}

int fmi2DoStep(Model* m, double time, double h, Bool no_going_back) {
  return Step(m, time, h);
}

int fmi2GetBooleanStatus(Model* m, int kind, Bool* value) {
  REQUIRE(kind == 3);
  *value = m->stopped;
  return kOk;
}
#else
ACCESS(Float64, double)
ACCESS(UInt8, unsigned char)

int fmi3SetFloat32(Model* m, const unsigned* references, size_t count,
                   const float* values, size_t size) {
  REQUIRE(count == 1 && references[0] == kW && size == 2);
  for (int i = 0; i < 2; ++i) Set(m, kW + i, values[i]);
  return kOk;
}

int fmi3GetFloat32(Model* m, const unsigned* references, size_t count,
                   float* values, size_t size) {
  REQUIRE(count == 1 && size == 2);
  for (int i = 0; i < 2; ++i) values[i] = Get(m, kX + i);
  return kOk;
}

Model* fmi3InstantiateCoSimulation(const char* name, const char* token,
                                   const char* resources, Bool visible,
                                   Bool logging, Bool events, Bool early,
                                   const unsigned* intermediate, size_t count,
                                   void* environment, Log log, void* update) {
  char path[4096];
  REQUIRE(!events && !early && count == 0);
  snprintf(path, sizeof path, "%sgain.txt", resources);
  return Create(token, path, logging ? log : NULL);
}

int fmi3EnterInitializationMode(Model* m, Bool has_tolerance, double tolerance,
                                double start, Bool has_stop, double stop) {
  REQUIRE(m->mode == kNew && has_tolerance && tolerance == 1e-7);
  m->mode = kInit;
  m->time = start;
  return kOk;
}

int fmi3DoStep(Model* m, double time, double h, Bool no_going_back, Bool* event,
               Bool* terminate, Bool* early, double* reached) {
  const int status = Step(m, time, h);
  *event = *early = false;
  *terminate = m->stopped;
  *reached = m->time;
  return status;
}
#endif
