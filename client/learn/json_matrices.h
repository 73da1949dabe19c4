// Lets nlohmann::json hold Eigen's matrices and arrays, and so a Dataset.
#pragma once

#include <algorithm>
#include <concepts>
#include <nlohmann/json.hpp>

#include "client/identify/dataset.h"

// They are most of a checkpoint, so their numbers are stored as raw bytes.
template <typename Value>
  requires std::derived_from<Value, Eigen::PlainObjectBase<Value>>
struct nlohmann::adl_serializer<Value> {
  static size_t Bytes(const Value& value) {
    return value.size() * sizeof(typename Value::Scalar);
  }
  static void to_json(json& stored, const Value& value) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(value.data());
    stored = {value.rows(), value.cols(),
              json::binary(std::vector<uint8_t>(bytes, bytes + Bytes(value)))};
  }
  static void from_json(const json& stored, Value& value) {
    value.setZero(stored.at(0).get<Eigen::Index>(),
                  stored.at(1).get<Eigen::Index>());
    const auto& bytes = stored.at(2).get_binary();
    std::copy_n(bytes.begin(), std::min(bytes.size(), Bytes(value)),
                reinterpret_cast<uint8_t*>(value.data()));
  }
};

namespace nlq {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dataset, outputs, actions, next, costs,
                                   times, partners, starts, exits)

}  // namespace nlq
