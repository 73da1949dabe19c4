// Rows from logs and earlier runs. They have no costs, or stale ones.
#pragma once

#include "client/identify/dataset.h"

namespace nlq {

// `known`, with costs that are NaN, and then `data`, whose starts and exits are
// kept.
Dataset AfterKnown(const Dataset& known, Dataset data);

// The rows that have costs.
Dataset PricedRows(const Dataset& data);

}  // namespace nlq
