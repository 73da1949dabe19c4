#include "server/fmu/worker.h"

#include "server/fmu/instance.h"
#include "server/fmu/log.h"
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
};

// Each has a new instance, since many FMUs' Reset leaves something behind.
class FmuEpisode final : public WorkerEpisode {
 public:
  FmuEpisode(const FmuPlan& plan, Ports& ports,
             std::shared_ptr<FmuLibrary> library)
      : plan_(plan),
        ports_(ports),
        instance_(plan.interface, std::move(library)) {}

  absl::Status Begin(std::span<const double> start, std::span<double> outputs) {
    NLQ_RETURN_IF_ERROR(instance_.Instantiate());
    NLQ_RETURN_IF_ERROR(instance_.Set(ports_.parameters));
    if (!start.empty()) {
      std::vector<double> values;
      for (const int state : plan_.start_states) values.push_back(start[state]);
      ports_.starts.Store(values);
      NLQ_RETURN_IF_ERROR(instance_.Set(ports_.starts));
    }
    NLQ_RETURN_IF_ERROR(instance_.EnterInitialization());
    NLQ_RETURN_IF_ERROR(instance_.Set(ports_.resting_inputs));
    NLQ_RETURN_IF_ERROR(instance_.ExitInitialization());
    return Read(outputs);
  }

  absl::StatusOr<Ending> Step(std::span<const double> inputs,
                              std::span<double> outputs) override {
    if (instance_.corrupted()) {
      return Failure("the FMU had a fatal error; see the server's log");
    }
    ports_.inputs.Store(inputs);
    NLQ_RETURN_IF_ERROR(instance_.Set(ports_.inputs));
    Ending ending = Ending::kRunning;
    for (int k = 0; k < plan_.substeps && ending == Ending::kRunning; ++k) {
      // A product, because a running sum would drift off the FMU's own grid.
      const double time = plan_.interface.start_time +
                          static_cast<double>(steps_++) * plan_.step_size;
      NLQ_ASSIGN_OR_RETURN(ending, instance_.DoStep(time, plan_.step_size));
    }
    NLQ_RETURN_IF_ERROR(Read(outputs));
    return ending;
  }

 private:
  absl::Status Read(std::span<double> outputs) {
    NLQ_RETURN_IF_ERROR(instance_.Get(ports_.outputs));
    ports_.outputs.Load(outputs);
    return absl::OkStatus();
  }

  const FmuPlan& plan_;
  Ports& ports_;
  FmuInstance instance_;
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

}  // namespace

int RunFmuWorker() {
  return RunWorker([](const std::string& configuration)
                       -> absl::StatusOr<std::unique_ptr<WorkerModel>> {
    auto model = std::make_unique<FmuModel>(DeserialiseFmuPlan(configuration));
    NLQ_RETURN_IF_ERROR(model->Load());
    return model;
  });
}

}  // namespace nlq
