// The pressure equations of flow codes, on a grid of cells: the matrices that are hardest for a multigrid.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

struct Pressure {
  // Where the conductivity is `contrast` times that of the rest.
  enum class Medium {
    bubble,  // one, as air is in water
    drop,    // everywhere but in one
    metal,   // many pieces that do not touch
    blocks,  // any power of it between 0 and 1, at random
  };
  // What the walls are. Those that are not mentioned are insulated.
  enum class Walls {
    open,       // one has a fixed pressure
    closed,     // so the matrix is singular
    pinned,     // and one cell's row is the identity's
    penalty,    // one has a huge diagonal
    one_sided,  // two have rows of the identity, and two have one-sided differences, of another scale than the rest
    ghosts,     // two layers of ghost cells give a value, and two give a slope
    lid,        // closed, with one-sided differences on two
    periodic,   // two have rows of the identity, and two have ghost cells that repeat the far side
  };

  using Row = std::map<int, double>;

  [[nodiscard]] int rows() const { return size[0] * size[1] * size[2]; }
  // The pattern depends on the size and the walls alone.
  [[nodiscard]] Row row(int cell) const;
  [[nodiscard]] bool is_symmetric() const { return walls <= Walls::penalty && walls != Walls::pinned; }
  // Whether the row is a condition at a wall, and has no load.
  [[nodiscard]] bool is_condition(int cell) const;
  // Cells of different parts are not coupled. A part that floats has the constants as a null space.
  [[nodiscard]] int part_of(int cell) const { return cell % size[0] * parts / size[0]; }
  [[nodiscard]] bool floats(int part) const;
  // A smooth field.
  [[nodiscard]] double wave(int cell) const;
  [[nodiscard]] std::string description() const;

  std::array<int, 3> size{30, 30, 1};
  Medium medium = Medium::bubble;
  double contrast = 1;
  Walls walls = Walls::open;
  int parts = 1;
  double inertia = 0;  // on the diagonal, in units of the least conductivity
  double scale = 1;    // of all rows but the conditions
  double drift = 0;    // of the medium, in cells
  std::uint64_t salt = 0;

 private:
  [[nodiscard]] std::array<int, 3> place_of(int cell) const;
  [[nodiscard]] double conductivity(int cell) const;
  [[nodiscard]] Row condition(int cell) const;
};
