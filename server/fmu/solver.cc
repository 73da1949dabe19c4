#include "server/fmu/solver.h"

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>

#include <algorithm>
#include <cmath>

#include "common/limits.h"

namespace nlq {
namespace {

// Its Jacobian is dense.
constexpr size_t kMaxContinuousStates = 4096;
// In one call. Past them the model chatters, or is about to blow up.
constexpr int kMostSteps = 500'000;
constexpr int kMostEvents = 10'000;
constexpr int kMostEventIterations = 1000;

// A learner compares episodes that differ little, and the solver's error is
// noise in that, so it is held well under what a single simulation asks for.
double RelativeTolerance(const FmuInterface& interface) {
  constexpr double kUsual = 1e-6;
  constexpr double kTightest = 1e-12;
  return std::max(
      (interface.tolerance > 0 ? interface.tolerance : kUsual) / 100,
      kTightest);
}

}  // namespace

class FmuSolver::Cvode {
 public:
  explicit Cvode(const FmuInstance::Sizes& sizes) : sizes_(sizes) {
    // CVODE needs a state, even where the FMU has only events.
    const auto n = static_cast<sunindextype>(std::max<size_t>(sizes.states, 1));
    SUNContext_Create({}, &context_);
    x_ = N_VNew_Serial(n, context_);
    tolerances_ = N_VClone(x_);
    N_VConst(0, x_);
    jacobian_ = SUNDenseMatrix(n, n, context_);
    linear_ = SUNLinSol_Dense(x_, jacobian_, context_);
    memory_ = CVodeCreate(CV_BDF, context_);
    CVodeInit(memory_, Rates, 0, x_);
    CVodeSetUserData(memory_, this);
    CVodeSetLinearSolver(memory_, linear_, jacobian_);
    CVodeRootInit(memory_, static_cast<int>(sizes.indicators), Indicators);
    CVodeSetNoInactiveRootWarn(memory_);
  }
  Cvode(const Cvode&) = delete;
  Cvode& operator=(const Cvode&) = delete;

  ~Cvode() {
    CVodeFree(&memory_);
    SUNLinSolFree(linear_);
    SUNMatDestroy(jacobian_);
    N_VDestroy(tolerances_);
    N_VDestroy(x_);
    SUNContext_Free(&context_);
  }

  // From the instance's own states.
  absl::Status Restart(FmuInstance& instance, double time) {
    instance_ = &instance;
    N_VConst(1, tolerances_);
    NLQ_RETURN_IF_ERROR(instance.GetStates(States(x_), States(tolerances_)));
    const double tolerance = RelativeTolerance(instance.interface());
    for (double& nominal : States(tolerances_)) {
      nominal = tolerance * (std::isnormal(nominal) ? std::abs(nominal) : 1);
    }
    if (sizes_.states == 0) N_VConst(tolerance, tolerances_);
    CVodeReInit(memory_, time, x_);
    CVodeSVtolerances(memory_, tolerance, tolerances_);
    return absl::OkStatus();
  }

  // One step towards `stop`. True if it ended where an indicator changes sign.
  absl::StatusOr<bool> Step(double stop, double& time) {
    error_ = absl::OkStatus();
    CVodeSetStopTime(memory_, stop);
    const int flag = CVode(memory_, stop, x_, &time, CV_ONE_STEP);
    NLQ_RETURN_IF_ERROR(error_);
    if (flag >= 0) return flag == CV_ROOT_RETURN;
    return Failure("the FMU can't be integrated; see the server's log");
  }

  absl::Status Place(double time) { return instance_->Place(time, States(x_)); }
  bool Diverged() const { return !(N_VMaxNorm(x_) <= kDivergedState); }

 private:
  std::span<double> States(N_Vector vector) const {
    return {N_VGetArrayPointer(vector), sizes_.states};
  }

  // As CVODE wants it: above 0 where a shorter step may help.
  int Answer(const absl::Status& status) {
    if (status.ok()) return 0;
    if (instance_->usable()) return 1;
    error_ = status;
    return -1;
  }

  static int Rates(double time, N_Vector x, N_Vector rates, void* data) {
    Cvode& self = *static_cast<Cvode*>(data);
    N_VConst(0, rates);
    absl::Status status = self.instance_->Place(time, self.States(x));
    if (status.ok()) status = self.instance_->GetRates(self.States(rates));
    if (status.ok() && !std::isfinite(N_VL1Norm(rates))) return 1;
    return self.Answer(status);
  }

  static int Indicators(double time, N_Vector x, double* values, void* data) {
    Cvode& self = *static_cast<Cvode*>(data);
    const std::span indicators(values, self.sizes_.indicators);
    absl::Status status = self.instance_->Place(time, self.States(x));
    if (status.ok()) status = self.instance_->GetIndicators(indicators);
    // To FMI, 0 is on the negative side. CVODE would overlook a move off it.
    std::ranges::replace(indicators, 0.0, -1e-100);
    return self.Answer(status);
  }

  const FmuInstance::Sizes sizes_;
  FmuInstance* instance_ = nullptr;
  absl::Status error_;
  SUNContext context_ = nullptr;
  N_Vector x_;
  N_Vector tolerances_;
  SUNMatrix jacobian_;
  SUNLinearSolver linear_;
  void* memory_;
};

FmuSolver::FmuSolver() = default;
FmuSolver::~FmuSolver() = default;

absl::StatusOr<Ending> FmuSolver::Settle(FmuInstance& instance, Clock& clock) {
  for (int round = 0; round < kMostEventIterations; ++round) {
    NLQ_ASSIGN_OR_RETURN(const FmuInstance::Update update,
                         instance.UpdateDiscreteStates());
    if (update.terminate) return Ending::kTerminated;
    if (update.again) continue;
    clock.next_event = update.next_event;
    NLQ_RETURN_IF_ERROR(instance.EnterContinuousTime());
    return Ending::kRunning;
  }
  return Failure("an event of the FMU doesn't settle");
}

absl::StatusOr<Ending> FmuSolver::Advance(FmuInstance& instance, Clock& clock,
                                          double end) {
  if (!cvode_) {
    NLQ_ASSIGN_OR_RETURN(const FmuInstance::Sizes sizes, instance.GetSizes());
    if (std::max(sizes.states, sizes.indicators / 16) > kMaxContinuousStates) {
      return Failure("the FMU is too large for the solver, whose limit is ",
                     kMaxContinuousStates, " states");
    }
    cvode_ = std::make_unique<Cvode>(sizes);
  }
  // Times that only rounding tells apart, and that CVODE can't step between.
  const double instant = 1e-13 * std::max(std::abs(end), end - clock.time);
  NLQ_RETURN_IF_ERROR(cvode_->Restart(instance, clock.time));
  int events = 0;
  for (int steps = 0; clock.time < end; ++steps) {
    if (steps > kMostSteps || events > kMostEvents) {
      return Failure("the FMU needs too many steps or events in a sample time");
    }
    const double stop =
        clock.next_event <= end + instant ? clock.next_event : end;
    bool crossed = false;
    if (stop - clock.time > instant) {
      NLQ_ASSIGN_OR_RETURN(crossed, cvode_->Step(stop, clock.time));
    } else {
      clock.time = std::max(clock.time, stop);
    }
    NLQ_RETURN_IF_ERROR(cvode_->Place(clock.time));
    if (cvode_->Diverged()) return Ending::kDiverged;
    NLQ_ASSIGN_OR_RETURN(const FmuInstance::Update update,
                         instance.CompleteStep());
    if (update.terminate) return Ending::kTerminated;
    if (!crossed && !update.again && clock.time < clock.next_event) continue;
    ++events;
    NLQ_RETURN_IF_ERROR(instance.EnterEventMode());
    NLQ_ASSIGN_OR_RETURN(const Ending ending, Settle(instance, clock));
    if (ending != Ending::kRunning) return ending;
    NLQ_RETURN_IF_ERROR(cvode_->Restart(instance, clock.time));
  }
  return Ending::kRunning;
}

}  // namespace nlq
