// Ranks and GPUs, and the rates of other machines.
#include "plan/placement.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "backend/cuda/generations.hpp"
#include "plan/hardware.hpp"

#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

namespace {

using namespace graft;
using Numbers = std::vector<int>;

std::vector<Seat> seats_of(const std::vector<Numbers>& visible, int ranks_a_group = 0) {
  std::vector<GpuView> views;
  views.reserve(visible.size());
  for (const Numbers& gpus : visible) views.push_back({gpus, static_cast<int>(views.size())});
  return place_ranks(views, static_cast<int>(views.size()), ranks_a_group);
}

Numbers each(const std::vector<Seat>& seats, int Seat::*member) {
  Numbers numbers;
  numbers.reserve(seats.size());
  for (const Seat& seat : seats) numbers.push_back(seat.*member);
  return numbers;
}

TEST_CASE("Ranks divide the GPUs that they see in runs", "[placement]") {
  for (const int size : {0, 1, 2})
    CHECK(each(seats_of(std::vector(4, Numbers{0, 1}), size), &Seat::gpu) == Numbers{0, 0, 1, 1});
  CHECK(each(seats_of(std::vector(4, Numbers{0, 1})), &Seat::leader) == Numbers{0, 0, 2, 2});
  CHECK(each(seats_of(std::vector(4, Numbers{0, 1}), 3), &Seat::gpu) == Numbers{0, 0, 0, 1});
  CHECK(each(seats_of(std::vector(2, Numbers{3, 1, 2})), &Seat::gpu) == Numbers{3, 1});
  CHECK(each(seats_of(std::vector(3, Numbers{})), &Seat::leader) == Numbers{0, 1, 2});
}

TEST_CASE("What a launcher shows each rank is followed, and uses all GPUs", "[placement]") {
  CHECK(each(seats_of({{0, 1}, {0, 1}, {2, 3}, {2, 3}}), &Seat::gpu) == Numbers{0, 1, 2, 3});
  CHECK(each(seats_of({{0, 1}, {2, 3}, {0, 1}, {2, 3}}), &Seat::gpu) == Numbers{0, 2, 1, 3});
  CHECK(each(seats_of({{0, 1, 2, 3}, {1, 2, 3, 0}, {2, 3, 0, 1}, {3, 0, 1, 2}}), &Seat::gpu) == Numbers{0, 1, 2, 3});
  CHECK(each(seats_of({{0}, {1}, {0}, {1}}), &Seat::leader) == Numbers{0, 1, 0, 1});
  CHECK(each(seats_of({{}, {1}, {}, {0}}), &Seat::leader) == Numbers{0, 1, 1, 3});
}

TEST_CASE("Each part of a split world takes its share of the GPUs", "[placement]") {
  const Numbers all{0, 1, 2, 3};
  CHECK(each(place_ranks({{all, 4}, {all, 5}, {all, 6}, {all, 7}}, 8, 0), &Seat::gpu) == Numbers{2, 2, 3, 3});
  CHECK(each(place_ranks({{all, 1}}, 4, 0), &Seat::gpu) == Numbers{1});
}

TEST_CASE("Any number of ranks spreads evenly, and may try each GPU once", "[placement]") {
  std::mt19937 random(26);
  for (int seed = 0; seed < 100; ++seed) {
    Numbers gpus(1 + random() % 8);
    std::iota(gpus.begin(), gpus.end(), 0);
    std::shuffle(gpus.begin(), gpus.end(), random);
    const std::vector<Seat> seats = seats_of(std::vector(1 + random() % 40, gpus));
    Numbers load(gpus.size());
    for (const Seat& seat : seats) ++load[seat.gpu];
    CHECK(*std::max_element(load.begin(), load.end()) - *std::min_element(load.begin(), load.end()) <= 1);
    const Seat& seat = seats[random() % seats.size()];
    CHECK(gpus[seat.own_choices[0]] == seat.gpu);
    CHECK(seats[seat.leader].is_first_on_gpu);
    CHECK(seat.own_choices.size() == 1 + static_cast<std::size_t>(std::count(load.begin(), load.end(), 0)));
    CHECK(seat.own_choices.size() + seat.last_choices.size() == gpus.size());
  }
}

TEST_CASE("A leader with no GPU joins the last before it that has one", "[placement]") {
  CHECK(regroup({0, -1, -1, 3}, true) == Numbers{0, 0, 0, 3});
  CHECK(regroup({-1, -1, 2}, true) == Numbers{0, 1, 2});
  CHECK(regroup({1, 1, -1}, true) == Numbers{0, 0, 0});
  CHECK(regroup({1, 1, -1}, false) == Numbers{0, 1, 1});
}

constexpr Card kH100{90, 16896, 1.98e9, 5120, 2.619e9, 80e9, 5, 16};
constexpr Card kT4{75, 2560, 1.59e9, 256, 5.001e9, 15e9, 3, 16};
constexpr Card kGaming{86, 3584, 1.78e9, 192, 7.5e9, 12e9, 4, 16};
constexpr Card kSlice{80, 6912, 1.41e9, 5120, 1.215e9, 5e9, 4, 16, 1.0 / 7};

Machine with(const Card& card, int ranks) {
  Machine machine;
  fit_to_card(machine, card);
  fit_to_host(machine, {ranks, ranks, 2});
  machine.sharers = ranks;
  return machine;
}

TEST_CASE("A long solve that would lose on a weak card, or beside many cores, stays on the host", "[plan]") {
  const auto pays = [](const Card& card, int ranks, double saved_passes = 0) {
    const double rows = 1e7 / ranks;
    const Workload work =
        saved_passes > 0 ? Workload{rows, 7 * rows, 0, 0, 0, 0, saved_passes} : Workload{rows, 7 * rows, 0, 1, 6};
    return CostEstimate(work, {0.4, 100}, with(card, ranks), false).pays(saved_passes > 0 ? 1 : 1000);
  };
  for (const Card& card : {kT4, kGaming, kSlice}) {
    CAPTURE(card.generation);
    CHECK(pays(card, 4));
    CHECK(pays(card, 4, 540));
    CHECK_FALSE(pays(card, 64));
    CHECK_FALSE(pays(card, 64, 540));
  }
  CHECK(pays(kH100, 64));
  CHECK(pays(kH100, 64, 540));
}

TEST_CASE("An H100's rates are the default ones, and what is not known stays as it is", "[plan]") {
  const Machine fitted = with(kH100, 16);
  for (const auto rate : {&Machine::device_bytes_a_second, &Machine::device_flops_a_second,
                          &Machine::link_bytes_a_second, &Machine::core_bytes_a_second}) {
    CHECK(std::abs(fitted.*rate / Machine().*rate - 1) < 0.02);
    CHECK(with({}, 16).*rate == Machine().*rate);
  }
  Machine crowded;
  fit_to_host(crowded, {32, 16, 1});
  CHECK(crowded.core_flops_a_second == Machine().core_flops_a_second / 2);
  fit_to_host(crowded, {32, 32, 1, 64e9});
  CHECK(crowded.core_bytes_a_second == 2e9);
}

TEST_CASE("A GPU without code is told only of a build that can be made", "[placement]") {
  const auto advice = [](int generation, int cuda) {
    const std::string all = cuda::lack_of_code("card", generation, cuda);
    return all.substr(all.find(':') + 2);
  };
  CHECK(advice(61, 12) == "use a GPU of compute capability 7.0 or later");
  CHECK(advice(70, 12) == "rebuild with CUDA_ARCH=70");
  CHECK(advice(70, 13) == "rebuild with CUDA 12 and CUDA_ARCH=70");
  CHECK(advice(89, 13) == "rebuild with CUDA_ARCH=89");
}

}  // namespace
