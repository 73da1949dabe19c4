#include <iostream>

#include "common/flags.h"
#include "common/text.h"
#include "server/file/plant_file.h"
#include "server/fmu/worker.h"
#include "server/service/serve.h"

namespace nlq {
namespace {

struct Arguments {
  std::string plant_file;
  bool validate = false;
  ServerOptions server;
  WorkerOptions workers;
};

absl::Status Run(const Arguments& arguments) {
  if (arguments.workers.workers > kMaxWorkers) {
    return BadInput("--workers: the limit is ", kMaxWorkers, ", got ",
                    arguments.workers.workers);
  }
  const auto load = [&] {
    return LoadPlant(arguments.plant_file, arguments.workers);
  };
  if (!arguments.validate) return Serve(load, arguments.server);
  NLQ_ASSIGN_OR_RETURN(const auto plant, load());
  const Description& description = plant->description();
  std::cout << Printable(arguments.plant_file)
            << " is valid: n = " << description.n()
            << ", p = " << description.p()
            << ", d = " << description.basis.size() << '\n';
  return absl::OkStatus();
}

}  // namespace
}  // namespace nlq

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == nlq::kFmuWorkerFlag) return nlq::RunFmuWorker();
  nlq::Arguments arguments;
  return nlq::RunProgram(
      argc, argv, "Serves a plant, and hides its dynamics and cost weights.",
      [&](nlq::Flags flags) {
        flags.Add("PLANT", &arguments.plant_file,
                  "The plant file, YAML or JSON", {.required = true});
        flags.Add("--validate", &arguments.validate,
                  "Check the plant file, and exit");
        flags.Add("--workers", &arguments.workers.workers,
                  "Processes to spread a Python or FMU plant over",
                  {.positive = true});
        flags.Add("--worker-timeout", &arguments.workers.step_seconds,
                  "Seconds after which such a plant's step counts as hung; "
                  "loading and starting get three times as long",
                  {.positive = true});
        nlq::DeclareServerFlags(flags, arguments.server);
        flags.SetExample("nlq-server examples/plants/cartpole.yaml");
        flags.SetAction([&] { return nlq::Run(arguments); });
      });
}
