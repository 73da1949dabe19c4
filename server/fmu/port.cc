#include "server/fmu/port.h"

#include <algorithm>
#include <cstring>

namespace nlq {
namespace {

template <typename Value>
void Put(Port::Group& group, size_t index, Value value) {
  const size_t end = (index + 1) * sizeof(Value);
  if (group.values.size() < end) group.values.resize(end);
  std::memcpy(&group.values[index * sizeof(Value)],
              static_cast<const void*>(&value), sizeof(Value));
}

void PutNumber(Port::Group& group, size_t index, double number) {
  WithNumberType(group.stored_as, [&]<typename Number>(Number) {
    Put(group, index, static_cast<Number>(number));
  });
}

}  // namespace

Port::Port(const Selection& selection, int version) {
  std::vector<Slot> firsts;
  for (const FmuValue& variable : selection.variables) {
    const size_t index =
        std::ranges::find(groups_, variable.type, &Group::type) -
        groups_.begin();
    if (index == groups_.size()) {
      const bool widened = version == 2 && variable.type == FmuType::kBoolean;
      groups_.push_back(
          {variable.type, widened ? FmuType::kInt32 : variable.type});
    }
    Group& group = groups_[index];
    firsts.push_back({index, group.size});
    group.references.push_back(variable.reference);
    if (variable.type == FmuType::kString) {
      Put(group, group.size++, variable.text.c_str());
      continue;
    }
    for (const double number : variable.numbers) {
      PutNumber(group, group.size++, number);
    }
  }
  for (const auto [variable, element] : selection.places) {
    slots_.push_back(
        {firsts[variable].group, firsts[variable].index + element});
  }
}

void Port::Store(std::span<const double> numbers) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    PutNumber(groups_[slots_[i].group], slots_[i].index, numbers[i]);
  }
}

void Port::Load(std::span<double> numbers) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Group& group = groups_[slots_[i].group];
    numbers[i] = WithNumberType(group.stored_as, [&](auto value) {
      std::memcpy(&value, &group.values[slots_[i].index * sizeof(value)],
                  sizeof(value));
      return static_cast<double>(value);
    });
  }
}

}  // namespace nlq
