#include "server/fmu/port.h"

#include <algorithm>
#include <cstring>

namespace nlq {
namespace {

size_t NumberBytes(FmuType type) {
  return WithNumberType(type, [](auto zero) { return sizeof(zero); });
}

void StoreNumber(double number, FmuType type, std::byte* to) {
  WithNumberType(type, [&](auto value) {
    value = static_cast<decltype(value)>(number);
    std::memcpy(to, &value, sizeof(value));
  });
}

// Room for one more value.
std::byte* Extend(Port::Group& group, size_t bytes) {
  group.values.resize(++group.size * bytes);
  return &group.values[group.values.size() - bytes];
}

}  // namespace

Port::Port(const Selection& selection, int version) {
  struct First {
    size_t group;
    size_t index;
  };
  std::vector<First> firsts;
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
      const char* const text = variable.text.c_str();
      std::memcpy(Extend(group, sizeof(text)), static_cast<const void*>(&text),
                  sizeof(text));
      continue;
    }
    for (const double number : variable.numbers) {
      StoreNumber(number, group.stored_as,
                  Extend(group, NumberBytes(group.stored_as)));
    }
  }
  for (const auto [variable, element] : selection.places) {
    Group& group = groups_[firsts[variable].group];
    const size_t index = firsts[variable].index + element;
    slots_.push_back(
        {group.stored_as, &group.values[index * NumberBytes(group.stored_as)]});
  }
}

void Port::Store(std::span<const double> numbers) {
  for (size_t i = 0; i < slots_.size(); ++i) {
    StoreNumber(numbers[i], slots_[i].type, slots_[i].bytes);
  }
}

void Port::Load(std::span<double> numbers) const {
  for (size_t i = 0; i < slots_.size(); ++i) {
    numbers[i] = WithNumberType(slots_[i].type, [&](auto value) {
      std::memcpy(&value, slots_[i].bytes, sizeof(value));
      return static_cast<double>(value);
    });
  }
}

}  // namespace nlq
