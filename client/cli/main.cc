#include "client/cli/command.h"
#include "common/flags.h"

int main(int argc, char** argv) {
  return nlq::RunProgram(
      argc, argv, "Learns a feedback controller for a hidden plant.",
      [](nlq::Flags flags) {
        flags.SetExample("nlq learn 127.0.0.1:50051 --out runs/first");
        for (const nlq::Command* command : nlq::AllCommands()) {
          command->declare(
              flags.AddSubcommand(command->name, command->summary));
        }
      });
}
