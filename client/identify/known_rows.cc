#include "client/identify/known_rows.h"

#include <cmath>

#include "common/lists.h"

namespace nlq {

Dataset AfterKnown(const Dataset& known, Dataset data) {
  if (known.rows() == 0) return data;
  for (int& partner : data.partners) {
    if (partner >= 0) partner += static_cast<int>(known.rows());
  }
  data.outputs = Above(known.outputs, data.outputs);
  data.actions = Above(known.actions, data.actions);
  data.next = Above(known.next, data.next);
  data.costs = Above(Matrix::Constant(known.rows(), 1, NAN), data.costs);
  data.times = Join(known.times, data.times);
  data.partners = Join(known.partners, data.partners);
  return data;
}

Dataset PricedRows(const Dataset& data) {
  const Index count = data.rows() - data.costs.array().isNaN().count();
  if (count == data.rows()) return data;
  return count == 0 ? Dataset() : data.Latest(count);
}

}  // namespace nlq
