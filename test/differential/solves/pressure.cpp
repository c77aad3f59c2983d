#include "pressure.hpp"

#include <cmath>
#include <sstream>

#include "../random.hpp"

std::array<int, 3> Pressure::place_of(int cell) const {
  return {cell % size[0], cell / size[0] % size[1], cell / size[0] / size[1]};
}

double Pressure::conductivity(int cell) const {
  const std::array<int, 3> place = place_of(cell);
  double distance = 0;
  bool in_metal = true;
  std::uint64_t block = salt;
  for (int axis = 0; axis < 3 && size[axis] > 1; ++axis) {
    const double along = (place[axis] + (axis == 1 ? drift : 0)) / size[axis];
    distance = std::hypot(distance, along - 0.3 - 0.4 * fraction(mix(salt, axis)));
    in_metal = in_metal && std::fmod(along * static_cast<double>(2 + salt % 4), 1) > 0.5;
    block = mix(block, static_cast<std::uint64_t>(along * 6));
  }
  if (medium == Medium::blocks) return std::pow(contrast, fraction(block));
  const bool is_high = medium == Medium::metal ? in_metal : (distance < 0.18) == (medium == Medium::bubble);
  return is_high ? contrast : 1;
}

bool Pressure::is_condition(int cell) const {
  const std::array<int, 3> place = place_of(cell);
  const auto at_wall = [&](int axis) { return place[axis] == 0 || place[axis] == size[axis] - 1; };
  if (walls == Walls::pinned) return cell == 0;
  return walls >= Walls::one_sided && (at_wall(1) || (walls != Walls::lid && at_wall(0)));
}

Pressure::Row Pressure::condition(int cell) const {
  const auto [x, y, z] = place_of(cell);
  const bool is_across = walls != Walls::lid && (x == 0 || x == size[0] - 1);
  const bool is_along = walls != Walls::pinned && (y == 0 || y == size[1] - 1);
  const int inward = is_across ? (x == 0 ? 1 : -1) : (y == 0 ? size[0] : -size[0]);
  if (walls == Walls::ghosts && is_across != is_along) return {{cell, 1}, {cell + inward, is_across ? 1 : -1}};
  if (is_across || !is_along) return {{cell, 1}};
  if (walls == Walls::periodic) return {{cell, 1}, {cell + (size[1] - 2) * inward, -1}};
  const double cells = size[1];
  return {{cell, 1.5 * cells}, {cell + inward, -2 * cells}, {cell + 2 * inward, 0.5 * cells}};
}

Pressure::Row Pressure::row(int cell) const {
  if (is_condition(cell)) return condition(cell);
  const std::array<int, 3> place = place_of(cell);
  const double own = conductivity(cell);
  double diagonal = inertia * scale;
  if (place[0] == 0 && walls == Walls::open) diagonal += 2 * own * scale;
  if (place[0] == 0 && walls == Walls::penalty) diagonal += 1e20 * own * scale;
  Row entries;
  for (int axis = 0, stride = 1; axis < 3; stride *= size[axis++]) {
    for (const int step : {-1, 1}) {
      if (place[axis] + step < 0 || place[axis] + step == size[axis]) continue;
      const int other = cell + step * stride;
      const double link = part_of(other) == part_of(cell) ? scale * 2 / (1 / own + 1 / conductivity(other)) : 0;
      entries[other] = -link;
      diagonal += link;
    }
  }
  entries[cell] = diagonal;
  return entries;
}

bool Pressure::floats(int part) const {
  if (inertia > 0) return false;
  if (walls == Walls::closed || walls == Walls::lid) return true;
  return part > 0 && (walls < Walls::one_sided || part < parts - 1);
}

double Pressure::wave(int cell) const {
  const auto [x, y, z] = place_of(cell);
  return std::sin(7.0 * x / size[0] + 0.5) * std::cos(9.0 * y / size[1]) * std::cos(4.0 * z / size[2]) + 0.3;
}

std::string Pressure::description() const {
  constexpr std::array kMedia{"bubble", "drop", "metal", "blocks"};
  constexpr std::array kWalls{"open", "closed", "pinned", "penalty", "one-sided", "ghosts", "lid", "periodic"};
  std::ostringstream text;
  text << size[0] << 'x' << size[1] << 'x' << size[2] << ' ' << kMedia[static_cast<int>(medium)] << " contrast "
       << contrast << ' ' << kWalls[static_cast<int>(walls)] << " parts " << parts << " inertia " << inertia
       << " scale " << scale << " drift " << drift;
  return text.str();
}
