#include <iostream>

#include "common/file/document.h"
#include "common/files.h"
#include "common/flags.h"
#include "common/text.h"
#include "server/file/overrides.h"
#include "server/file/plant_file.h"
#include "server/fmu/worker.h"
#include "server/service/serve.h"

namespace nlq {
namespace {

struct Arguments {
  std::string plant_file;
  std::string overrides;
  bool validate = false;
  bool is_private = false;
  ServerOptions server;
  WorkerOptions workers;
};

absl::StatusOr<std::unique_ptr<SimulatedPlant>> Load(
    const Arguments& arguments) {
  const std::string& path = arguments.plant_file;
  if (arguments.overrides.empty()) return LoadPlant(path, arguments.workers);
  NLQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  const auto changed = WithOverrides(text, arguments.overrides);
  NLQ_RETURN_IF_ERROR(Within("--set", changed.status()));
  return ParsePlant(*changed, path, arguments.workers);
}

absl::Status Run(const Arguments& arguments) {
  if (arguments.workers.workers > kMaxWorkers) {
    return BadInput("--workers: the limit is ", kMaxWorkers, ", got ",
                    arguments.workers.workers);
  }
  const PlantLoader load = [&] { return Load(arguments); };
  if (!arguments.validate) {
    return Serve(arguments.is_private ? Quietly(load) : load, arguments.server);
  }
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
        flags.Add("--set", &arguments.overrides,
                  "Keys in place of the file's, as in \"R: 0.1, Q: [1, 5]\"");
        flags.Add("--private", &arguments.is_private,
                  "For nlq's own use: log only trouble, and print a fatal "
                  "error on standard output");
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
        flags.SetAction([&] {
          absl::Status status = nlq::Run(arguments);
          // The nlq that started it reads the error, and prints it as its own.
          if (!status.ok() && arguments.is_private)
            std::cerr.rdbuf(std::cout.rdbuf());
          return status;
        });
      });
}
