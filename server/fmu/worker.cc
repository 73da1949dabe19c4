#include "server/fmu/worker.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "server/fmu/instance.h"
#include "server/fmu/log.h"
#include "server/fmu/solver.h"
#include "server/workers/worker_loop.h"

namespace nlq {
namespace {

// The plan in the form that calls use. All episodes share it, one at a time.
struct Ports {
  explicit Ports(const FmuPlan& plan)
      : parameters(plan.parameters, plan.interface.version),
        starts(plan.starts, plan.interface.version),
        resting_inputs(plan.resting_inputs, plan.interface.version),
        inputs(plan.inputs, plan.interface.version),
        outputs(plan.outputs, plan.interface.version) {}

  Port parameters;
  Port starts;
  Port resting_inputs;
  Port inputs;
  Port outputs;
  std::vector<double> numbers;  // On their way to a port.
  FmuSolver solver;
};

// Each has a new instance, since many FMUs' Reset leaves something behind.
class FmuEpisode final : public WorkerEpisode {
 public:
  FmuEpisode(const FmuPlan& plan, Ports& ports,
             std::shared_ptr<FmuLibrary> library)
      : plan_(plan),
        ports_(ports),
        instance_(plan.interface, std::move(library)),
        clock_{plan.interface.start_time} {}

  absl::Status Begin(std::span<const double> start, std::span<double> outputs) {
    NLQ_RETURN_IF_ERROR(instance_.Instantiate());
    ports_.resting_inputs.Store(start);
    start = start.subspan(plan_.resting_inputs.places.size());
    ports_.parameters.Store(start);
    start = start.subspan(plan_.parameters.places.size());
    NLQ_RETURN_IF_ERROR(instance_.Set(ports_.parameters));
    if (!start.empty()) {
      NLQ_RETURN_IF_ERROR(Write(start, plan_.start_states, ports_.starts));
    }
    NLQ_RETURN_IF_ERROR(instance_.EnterInitialization());
    NLQ_RETURN_IF_ERROR(instance_.Set(ports_.resting_inputs));
    NLQ_RETURN_IF_ERROR(instance_.ExitInitialization());
    if (plan_.interface.exchange) {
      NLQ_ASSIGN_OR_RETURN(const Ending ending,
                           FmuSolver::Settle(instance_, clock_));
      if (ending != Ending::kRunning)
        return Failure("the FMU stops at its start");
    }
    return Read(outputs);
  }

  absl::StatusOr<Ending> Step(std::span<const double> inputs,
                              std::span<double> outputs) override {
    if (instance_.corrupted()) {
      return Failure("the FMU had a fatal error; see the server's log");
    }
    Ending ending = Ending::kRunning;
    for (const Stretch& stretch : plan_.stretches) {
      NLQ_ASSIGN_OR_RETURN(ending, plan_.interface.exchange
                                       ? Integrate(stretch, inputs)
                                       : CoSimulate(stretch, inputs));
      if (ending != Ending::kRunning) break;
    }
    ++steps_;
    NLQ_RETURN_IF_ERROR(Read(outputs));
    return ending;
  }

 private:
  absl::StatusOr<Ending> CoSimulate(const Stretch& stretch,
                                    std::span<const double> inputs) {
    NLQ_RETURN_IF_ERROR(Write(inputs, stretch.rows, ports_.inputs));
    const double share = stretch.end - stretch.begin;
    const double size = plan_.dt / plan_.substeps;
    const double first =
        (static_cast<double>(steps_) + stretch.begin) * plan_.substeps;
    Ending ending = Ending::kRunning;
    for (int k = 0; k < plan_.substeps && ending == Ending::kRunning; ++k) {
      // A product, because a running sum would drift off the FMU's own grid.
      const double time =
          plan_.interface.start_time + (first + k * share) * size;
      NLQ_ASSIGN_OR_RETURN(ending, instance_.DoStep(time, share * size));
    }
    return ending;
  }

  absl::StatusOr<Ending> Integrate(const Stretch& stretch,
                                   std::span<const double> inputs) {
    NLQ_RETURN_IF_ERROR(instance_.EnterEventMode());
    NLQ_RETURN_IF_ERROR(Write(inputs, stretch.rows, ports_.inputs));
    NLQ_ASSIGN_OR_RETURN(const Ending ending,
                         FmuSolver::Settle(instance_, clock_));
    if (ending != Ending::kRunning) return ending;
    const double steps = static_cast<double>(steps_) + stretch.end;
    return ports_.solver.Advance(instance_, clock_,
                                 plan_.interface.start_time + steps * plan_.dt);
  }

  absl::Status Write(std::span<const double> numbers,
                     const std::vector<int>& rows, Port& port) {
    ports_.numbers.clear();
    for (const int row : rows) ports_.numbers.push_back(numbers[row]);
    port.Store(ports_.numbers);
    return instance_.Set(port);
  }

  absl::Status Read(std::span<double> outputs) {
    NLQ_RETURN_IF_ERROR(instance_.Get(ports_.outputs));
    ports_.outputs.Load(outputs);
    return absl::OkStatus();
  }

  const FmuPlan& plan_;
  Ports& ports_;
  FmuInstance instance_;
  FmuSolver::Clock clock_;
  int64_t steps_ = 0;
};

class FmuModel final : public WorkerModel {
 public:
  explicit FmuModel(FmuPlan plan) : plan_(std::move(plan)), ports_(plan_) {}

  absl::Status Load() {
    library_.reset();
    NLQ_ASSIGN_OR_RETURN(library_, FmuLibrary::Load(plan_));
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<WorkerEpisode>> Start(
      uint64_t /*seed*/, std::span<const double> start,
      std::span<double> outputs) override {
    // Such an FMU keeps its state in static memory, which loading renews.
    if (plan_.interface.one_instance && !Spent()) {
      if (const absl::Status status = Load(); !status.ok()) {
        LogFmi3(nullptr, FmiStatus::kError, "", status.ToString().c_str());
      }
    }
    if (Spent()) return Failure("the FMU is broken; see the server's log");
    auto episode = std::make_unique<FmuEpisode>(plan_, ports_, library_);
    NLQ_RETURN_IF_ERROR(episode->Begin(start, outputs));
    return episode;
  }

  bool Spent() const override { return !library_ || library_->corrupted; }

 private:
  const FmuPlan plan_;
  Ports ports_;
  std::shared_ptr<FmuLibrary> library_;
};

// Some FMUs don't decode their resources' URI, or take a path to be ASCII.
// Where that would matter, they get another name for the same folder.
std::string PlainPath(const std::filesystem::path& path) {
  if (std::ranges::all_of(path.native(), IsPlainInUri)) return path;
  // It stays open for as long as the worker lives.
  const int parent = open(path.parent_path().c_str(), O_PATH | O_CLOEXEC);
  if (parent < 0) return path;
  return absl::StrCat("/proc/", getpid(), "/fd/", parent, "/",
                      path.filename().string());
}

}  // namespace

int RunFmuWorker() {
  return RunWorker([](const std::string& configuration)
                       -> absl::StatusOr<std::unique_ptr<WorkerModel>> {
    FmuPlan plan = DeserialiseFmuPlan(configuration);
    plan.interface.resources = PlainPath(plan.interface.resources);
    auto model = std::make_unique<FmuModel>(std::move(plan));
    NLQ_RETURN_IF_ERROR(model->Load());
    return model;
  });
}

}  // namespace nlq
