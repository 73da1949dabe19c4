#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "server/fmu/variable.h"

namespace nlq {

// A Selection laid out for FMI's getters and setters: one call for each type.
class Port {
 public:
  struct Group {
    FmuType type;
    FmuType stored_as;  // Differs for FMI 2.0's Boolean, which is an int.
    std::vector<uint32_t> references;
    size_t size = 0;  // How many values.
    std::vector<std::byte> values;
  };

  // The selection must outlive the port.
  Port(const Selection& selection, int version);
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  std::span<Group> groups() { return groups_; }
  // To and from the selection's places.
  void Store(std::span<const double> numbers);
  void Load(std::span<double> numbers) const;

 private:
  struct Slot {
    FmuType type;
    std::byte* bytes;  // In a group's values.
  };

  std::vector<Group> groups_;
  std::vector<Slot> slots_;
};

}  // namespace nlq
