// A matrix's assembly from coordinates. PETSc makes the pattern. Graft sums the values on the host or the device,
// wherever they are, and they cross once.
//
// Entries that are given once each, in CSR order, need no index maps. A device array is read after a wait for all the
// application's streams, and is free on return. The ...COOLocal forms, and a matrix that got Graft's type after its
// preallocation, take host arrays only; on kokkos a device array must be a Graft vector's.
#include "comm/coo_plan.hpp"
#include "device/host_threads.hpp"
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"

namespace graft {

struct MatCoo {
  CooRoutes routes;
  std::vector<CooSums> sums;  // for each block
};

namespace {

constexpr const char* kPreallocate = "MatSetPreallocationCOO_C";
constexpr const char* kSetValues = "MatSetValuesCOO_C";

// Collective. MAT_IGNORE_OFF_PROC_ENTRIES cannot be queried, so this sees whether AIJ delivers them.
bool delivers_to_other_ranks(Mat A, const CooRoutes& routes) {
  if (all_ranks(comm_of(A), routes.outgoing().empty())) return true;
  std::vector<PetscScalar> probe(static_cast<std::size_t>(routes.own_count()));
  for (const Index k : routes.outgoing()) probe[k] = 1;
  call_aij(A, kSetValues, A, probe.data(), INSERT_VALUES);
  bool arrived = false;
  for (Mat block : block_list_of(A)) {
    const HostCsr host = host_csr(block);
    arrived = arrived || std::any_of(host.value, host.value + host.nonzeros(), [](Scalar v) { return v != Scalar(0); });
    check(MatZeroEntries(block));
  }
  return any_rank(comm_of(A), arrived);
}

// Negative if the list lacks it.
template <class T>
Index place_in(const T* list, HostIndex first, HostIndex end, PetscInt wanted) {
  const T* found = std::lower_bound(list + first, list + end, wanted);
  return found != list + end && *found == wanted ? static_cast<Index>(found - list) : -1;
}

std::shared_ptr<const MatCoo> make_plan(Mat A, std::vector<PetscInt> rows, std::vector<PetscInt> columns) {
  const PetscLayout row_map = A->rmap;
  const auto is_local = [&](PetscInt row) { return row_map->rstart <= row && row < row_map->rend; };
  for (std::size_t k = 0; k < rows.size(); ++k) rows[k] = columns[k] < 0 ? -1 : rows[k];
  CooRoutes routes(row_map, rows);
  if (!delivers_to_other_ranks(A, routes)) {
    std::replace_if(rows.begin(), rows.end(), std::not_fn(is_local), -1);
    routes = CooRoutes(row_map, rows);
  }
  routes.append_received(rows);
  routes.append_received(columns);

  std::vector<CooSums> sums;
  for (Mat block : block_list_of(A)) {
    const HostCsr host = host_csr(block);
    const bool off_diagonal = !sums.empty();
    const PetscInt* ghosts = off_diagonal ? blocks_of(A).columns : nullptr;
    sums.emplace_back(host.nonzeros(), routes.own_count(), rows.size(), [&](std::size_t k) {
      if (!is_local(rows[k])) return -1;
      const HostIndex* start = host.row_start + (rows[k] - row_map->rstart);
      const PetscInt column =
          off_diagonal ? place_in(ghosts, 0, host.columns, columns[k]) : columns[k] - A->cmap->rstart;
      return place_in(host.column, start[0], start[1], column);
    });
  }
  return std::make_shared<MatCoo>(MatCoo{std::move(routes), std::move(sums)});
}

PetscErrorCode MatSetPreallocationCOO_AIJGraft(Mat A, PetscCount count, PetscInt* rows, PetscInt* columns) {
  return guarded([&] {
    std::vector<PetscInt> host_rows = fetch_indices(comm_of(A), rows, count, A->rmap->N, true, "row");
    std::vector<PetscInt> host_columns = fetch_indices(comm_of(A), columns, count, A->cmap->N, true, "column");
    state_of(A).coo.reset();
    // It sorts the arrays that it is given.
    call_aij(A, kPreallocate, A, count, std::vector(host_rows).data(), std::vector(host_columns).data());
    state_of(A).copies.touch();
    state_of(A).coo = make_plan(A, std::move(host_rows), std::move(host_columns));
  });
}

// Each piece goes on to the device while it is in the cache, if the matrix has been multiplied before.
Buffer<Scalar> sum_on_host(const CooSums& sums, const Contributions& values, bool adds, bool uploads, Scalar* host) {
  const SumContributions sum = sums.body(values, adds ? host : nullptr, host);
  const auto sum_piece = [sum](std::size_t offset, std::size_t bytes) {
    const auto end = static_cast<Index>((offset + bytes) / sizeof(Scalar));
    for (auto e = static_cast<Index>(offset / sizeof(Scalar)); e < end; ++e) sum(e);
  };
  const auto count = static_cast<std::size_t>(sums.entries());
  if (!uploads) {
    share_out(count * sizeof(Scalar), sum_piece);
    return {};
  }
  Buffer<Scalar> result(device(), count, Reuse::likely);
  device().upload(result.data(), result.bytes(), [&](void* room, std::size_t offset, std::size_t bytes) {
    sum_piece(offset, bytes);
    std::memcpy(room, host + offset / sizeof(Scalar), bytes);
  });
  return result;
}

Buffer<Scalar> sum_on_device(const CooSums& sums, const Contributions& values, const SharedValues& before,
                             Scalar* host) {
  Buffer<Scalar> result(device(), static_cast<std::size_t>(sums.entries()), Reuse::likely);
  device().for_each(sums.entries(), sums.body(values, before ? before->data() : nullptr, result.data()));
  device().download(host, result.data(), result.bytes());
  return result;
}

void set_block_values(Mat block, const CooSums& sums, const Contributions& values, bool adds) {
  DeviceCopies& copies = state_of(block).copies;
  copies.expect_values(block);
  SharedValues before;
  if (adds && values.on_device)
    before = copies.is_current(block) ? copies.values() : upload_values(device(), host_csr(block));
  PetscScalar* array = nullptr;
  check(MatSeqAIJGetArray(block, &array));
  // Should the sums fail half way, the copies are not to be trusted.
  copies.touch();
  Buffer<Scalar> result = values.on_device ? sum_on_device(sums, values, before, scalars(array))
                                           : sum_on_host(sums, values, adds, copies.has_plain(), scalars(array));
  check(MatSeqAIJRestoreArray(block, &array));
  copies.take_values(block, copies.has_plain() ? shared(std::move(result)) : nullptr);
}

PetscErrorCode MatSetValuesCOO_AIJGraft(Mat A, const PetscScalar* given, InsertMode mode) {
  return guarded([&] {
    const std::shared_ptr<const MatCoo> plan = state_of(A).coo;
    if (!plan && is_on_device(given)) {
      throw Error(
          Cause::wrong_state,
          "COO values on the device need MatSetPreallocationCOO() to be called once the matrix has Graft's type");
    }
    if (!plan) return call_aij(A, kSetValues, A, given, mode);
    const Contributions values = plan->routes.gather(given);
    const std::vector<Mat> blocks = block_list_of(A);
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      if (host_csr(blocks[b]).nonzeros() == plan->sums[b].entries()) continue;
      throw Error(Cause::wrong_state, "the matrix's pattern has changed since MatSetPreallocationCOO()");
    }
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      set_block_values(blocks[b], plan->sums[b], values, mode != INSERT_VALUES);
    }
  });
}

// The public function ends with an assembly, which raises the blocks' states and changes nothing.
PetscErrorCode MatSetValuesCOO_Graft(Mat A, const PetscScalar* values, InsertMode mode) {
  const PetscErrorCode code = original<MatSetValuesCOO_Graft>(A, values, mode);
  if (code != PETSC_SUCCESS || !is_named(A) || !state_of(A).coo) return code;
  return guarded([&] {
    for (Mat block : block_list_of(A)) state_of(block).copies.take_state(block);
  });
}

PetscErrorCode MatSetPreallocationCOO_Stock(Mat A, PetscCount count, PetscInt* rows, PetscInt* columns) {
  return guarded([&] {
    call_aij(A, kPreallocate, A, count, OnHost(rows, count).data(), OnHost(columns, count).data());
    CooCount::of(header(A)) = count;
  });
}

PetscErrorCode MatSetValuesCOO_Stock(Mat A, const PetscScalar* given, InsertMode mode) {
  return guarded([&] { call_aij(A, kSetValues, A, OnHost(given, CooCount::of(header(A))).data(), mode); });
}

}  // namespace

void accept_device_coo(Mat A) {
  check(PetscObjectComposeFunction(header(A), kPreallocate, MatSetPreallocationCOO_Stock));
  check(PetscObjectComposeFunction(header(A), kSetValues, MatSetValuesCOO_Stock));
}

void install_coo(std::vector<NamedFunction>& functions) {
  functions.push_back(named(kPreallocate, MatSetPreallocationCOO_AIJGraft));
  functions.push_back(named(kSetValues, MatSetValuesCOO_AIJGraft));
}

void redirect_coo() { GRAFT_REDIRECT(MatSetValuesCOO, MatSetValuesCOO_Graft); }

}  // namespace graft
