#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nlq {

// Episodes in a tile: the unit of all vector arithmetic. It is fixed, so that
// an episode meets the same instructions in a batch of any size.
inline constexpr int kLanes = 32;

// One quantity for each episode of a tile. A tile is an array of rows.
struct alignas(64) Row {
  double lane[kLanes];
};

inline int TileCount(int episodes) { return (episodes + kLanes - 1) / kLanes; }

// A table of `rows` numbers an episode, with episodes as the fast axis. It
// starts as zeros. Lanes past the last episode hold values that nobody reads.
class Tiles {
 public:
  Tiles() = default;
  Tiles(int rows, int episodes)
      : rows_(rows),
        episodes_(episodes),
        data_(static_cast<size_t>(rows) * TileCount(episodes)) {}

  int rows() const { return rows_; }
  int episodes() const { return episodes_; }
  int tile_count() const { return TileCount(episodes_); }

  Row* tile(int index) { return data_.data() + Offset(index); }
  const Row* tile(int index) const { return data_.data() + Offset(index); }

  double& at(int row, int episode) {
    return tile(episode / kLanes)[row].lane[episode % kLanes];
  }
  double at(int row, int episode) const {
    return tile(episode / kLanes)[row].lane[episode % kLanes];
  }

  // From and to an episode-major array, in which an episode's numbers start
  // `stride` after those of the one before (by default, rows()).
  void Read(std::span<const double> values) { Read(values, rows_); }
  void Read(std::span<const double> values, size_t stride);
  void Write(std::span<double> values) const;

 private:
  size_t Offset(int index) const { return static_cast<size_t>(index) * rows_; }

  int rows_ = 0;
  int episodes_ = 0;
  std::vector<Row> data_;
};

}  // namespace nlq
