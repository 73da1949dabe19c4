#include "server/service/serve.h"

#include <nlq/plant.h>

#include "server/sdk/user_plant.h"

namespace nlq {
namespace {

int RunServer(int argc, const char* const* argv, const sdk::PlantInfo& info,
              const UserCode& code) {
  ServerOptions options;
  return RunProgram(
      argc, argv, "Serves a plant, and hides its dynamics and cost.",
      [&](Flags flags) {
        DeclareServerFlags(flags, options);
        flags.SetExample(absl::StrCat(argv[0], " --listen 127.0.0.1:50051"));
        flags.SetAction([&] {
          return Serve([&] { return MakeUserPlant(info, code); }, options);
        });
      });
}

}  // namespace

int sdk::Serve(int argc, const char* const* argv, const PlantInfo& info,
               const MakeEpisode& make) {
  return RunServer(argc, argv, info, make);
}

int sdk::Serve(int argc, const char* const* argv, const PlantInfo& info,
               const MakeBatch& make) {
  return RunServer(argc, argv, info, make);
}

}  // namespace nlq
