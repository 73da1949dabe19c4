#include "common/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "common/compute/flush_denormals.h"

namespace nlq {

int CoreCount() { return tbb::this_task_arena::max_concurrency(); }

void ParallelFor(int count, absl::FunctionRef<void(int)> body) {
  if (count == 1) {
    body(0);
  } else {
    tbb::parallel_for(0, count, [body](int index) {
      const FreshTask task;
      body(index);
    });
  }
}

}  // namespace nlq
