#include "launcher.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "comm/rank_groups.hpp"
#include "comm/team_core.hpp"
#include "pinning.hpp"
#include "runtime/fail.hpp"

namespace rondo::app {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_set(const char* name) { return !variable(name).empty(); }

long count_in(const char* name) { return std::strtol(variable(name).c_str(), nullptr, 10); }

/// Without PMIx, Open MPI 4 needs a plugin for one of the older interfaces to reach Slurm.
bool mpi_would_abort() {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
  if (!is_set("SLURM_STEP_ID") || is_set("PMIX_RANK") || is_set("OMPI_COMM_WORLD_SIZE"))
    return false;
  int ignored = 0;
  if (MPI_T_init_thread(MPI_THREAD_SINGLE, &ignored) != MPI_SUCCESS) return false;
  const auto has_plugin = [&](const char* name) {
    return MPI_T_category_get_index(name, &ignored) == MPI_SUCCESS;
  };
  const bool has_none = std::ranges::none_of(
      std::array{"opal_pmix_s1", "opal_pmix_s2", "opal_pmix_cray"}, has_plugin);
  MPI_T_finalize();
  return has_none;
#else
  return false;
#endif
}

/// For a job of one rank. The innermost launcher counts: mpirun starts its helpers through srun.
void refuse_if_one_of_many() {
  const bool in_a_shell = is_set("SLURM_PTY_PORT") && count_in("SLURM_PROCID") == 0;
  const bool by_srun = count_in("SLURM_STEP_NUM_TASKS") > 1 && !in_a_shell;
  const long by_mpirun =
      count_in(is_set("OMPI_COMM_WORLD_SIZE") ? "OMPI_COMM_WORLD_SIZE" : "PMI_SIZE");
  const bool pmi_is_slurms = is_set("PMI_JOBID");
  if (by_mpirun > 1 && !(by_srun && pmi_is_slurms)) {
    reject(
        "{} processes were started, but each believes that it is alone: the launcher belongs to "
        "another MPI than the one that Rondo was built with",
        by_mpirun);
  }
  if (by_srun && by_mpirun != 1) {
    reject(
        "srun started {} tasks, but each believes that it is alone: its --mpi= does not suit this "
        "MPI. Try --mpi=pmix for Open MPI and --mpi=pmi2 for MPICH ('srun --mpi=list' shows the "
        "choices). For tasks that are meant to work apart, use --mpi=none and 'env -u "
        "SLURM_STEP_NUM_TASKS PROGRAM'",
        count_in("SLURM_STEP_NUM_TASKS"));
  }
}

/// A task that is bound to GPUs has their numbers in SLURM_STEP_GPUS. CUDA_VISIBLE_DEVICES does not
/// tell: under a cgroup it is 0 for all.
bool gpus_are_hidden(int node) {
  const std::size_t mine = std::hash<std::string>{}(variable("SLURM_STEP_GPUS"));
  bool hidden = false;
  detail::WorkerPool(MPI_COMM_WORLD, 1).run([&](HostComm& ranks) {
    hidden = ranks.any(ranks.all_gather(mine)[node] != mine);
  });
  return hidden;
}

/// With --gpu-bind=none, Slurm 22.05 sets no CUDA_VISIBLE_DEVICES. Only a cgroup then keeps a job
/// from the GPUs of others.
bool sees_gpus_of_others(const Team& team) {
  const long given = count_in("SLURM_GPUS_ON_NODE");
  return team.info().backend == Backend::cuda && given > 0 && gpu_count() > given;
}

constexpr const char* kHiddenGpus =
    "Slurm hides the GPUs of a node from each other, as --gpus-per-task does. That can break NCCL "
    "and CUDA IPC: ask for --gpus-per-node, and give srun --gpu-bind=none";

}  // namespace

void prepare_for_mpi() {
  // Outside a step it starts alone, and launch_team can judge whether that was meant.
  if (mpi_would_abort()) unsetenv("SLURM_STEP_ID");
}

Team launch_team(TeamOptions options, bool may_group) {
  options.set_variable = setenv;
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1) refuse_if_one_of_many();
  const int node = detail::node_of_this_rank(MPI_COMM_WORLD);
  const bool hidden = gpus_are_hidden(node);
  Team whole = [&] {
    try {
      return detail::RankGroups::team_for(MPI_COMM_WORLD, options, options, may_group);
    } catch (const Error& error) {
      if (!hidden || error.kind() == ErrorKind::invalid_input) throw;
      fail(error.kind(), "{}. {}", error.what(), kHiddenGpus);
    }
  }();
  detail::RankGroups* const groups = detail::RankGroups::of(whole);
  if (groups != nullptr && !groups->leaders_team()) return whole;
  Team& team = groups != nullptr ? *groups->leaders_team() : whole;
  if (hidden) core_of(team).warn(std::string(kHiddenGpus) + ".");
  team.run([&](Worker& worker) {
    HostComm& host = host_comm(worker);
    if (host.any(sees_gpus_of_others(team)) && worker.local_id() == 0) {
      core_of(team).warn(
          "A rank sees more GPUs than Slurm gave the job, and may use those of others: ask for all "
          "the GPUs of a node, or leave --gpu-bind out.");
    }
    // Outside Slurm, host workers share their cores with whatever else runs.
    if (host.any(worker.device().is_gpu() || is_set("SLURM_JOB_ID"))) pin(worker, node);
  });
  return whole;
}

}  // namespace rondo::app
