// What the kinds of plant whose dynamics stand in the file share.
#pragma once

#include <memory>

#include "common/file/section.h"
#include "server/equations/dynamics.h"
#include "server/plant_spec.h"
#include "server/simulator.h"

namespace nlq {

// A dimension, and the field that shows it.
struct Dimension {
  Field source;
  int size;
};

absl::Status ExpectDimension(const Dimension& dimension, const char* what);

// Gives `spec` its names, for n states and, unless `actions` lists them, p
// actions. States that it has already keep theirs.
absl::Status NameKnownPlant(const Section& file, const Dimension& n,
                            Dimension p, PlantSpec& spec);

// Compiles the dynamics with the file's `substeps`, or more if those are too
// few.
absl::StatusOr<std::unique_ptr<Simulator>> Simulate(const Section& file,
                                                    const PlantSpec& spec,
                                                    Dynamics dynamics);

}  // namespace nlq
