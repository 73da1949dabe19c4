#include <iostream>

#include "common/flags.h"
#include "common/text.h"
#include "server/file/plant_file.h"
#include "server/service/serve.h"

namespace nlq {
namespace {

struct Arguments {
  std::string plant_file;
  bool validate = false;
  ServerOptions server;
};

absl::Status Run(const Arguments& arguments) {
  const auto load = [&] { return LoadPlant(arguments.plant_file); };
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
  nlq::Arguments arguments;
  return nlq::RunProgram(
      argc, argv, "Serves a plant, and hides its dynamics and cost weights.",
      [&](nlq::Flags flags) {
        flags.Add("PLANT", &arguments.plant_file,
                  "The plant file, YAML or JSON", {.required = true});
        flags.Add("--validate", &arguments.validate,
                  "Check the plant file, and exit");
        nlq::DeclareServerFlags(flags, arguments.server);
        flags.SetExample("nlq-server examples/plants/cartpole.yaml");
        flags.SetAction([&] { return nlq::Run(arguments); });
      });
}
