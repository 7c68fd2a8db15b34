# shellcheck shell=bash
# Shared by the scripts of this folder: the site's settings, and how a job starts Rondo.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
rondo=$root/build/bin/rondo
[[ -e $rondo ]] || rondo=rondo

say() { echo "rondo: $*" >&2; }

refuse() {
  say "$@"
  exit 2
}

# shellcheck source=slurm/site.sh
source "$root/slurm/site.sh"
if [[ -n ${RONDO_SITE:-} ]]; then
  [[ -f $RONDO_SITE ]] || refuse "RONDO_SITE names '$RONDO_SITE', which is not a file"
  RONDO_SITE=$(readlink -f "$RONDO_SITE") # The job may start in another folder.
  # shellcheck source=/dev/null
  source "$RONDO_SITE"
fi
rondo=${RONDO:-$rondo}

load_modules() {
  ((${#modules[@]} > 0)) || return 0
  set +eu # Neither is written for these options.
  # shellcheck source=/dev/null
  command -v module >/dev/null || source /etc/profile
  module load "${modules[@]}" || refuse "these modules could not be loaded: ${modules[*]}"
  set -eu
}

# The first call of every batch script.
begin_job() {
  # In an array, the plain number of one element stands for all of them.
  job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
  job=${job:-$SLURM_JOB_ID}
  # Slurm signals the ranks itself, unless it was told to signal this shell.
  trap 'signalled=yes; scancel --signal=USR1 "$job" || true' USR1
  # Early releases of Slurm 23.02 do not set this for --ntasks-per-node.
  export SLURM_NTASKS=${SLURM_NTASKS:-$((SLURM_JOB_NUM_NODES * ${SLURM_NTASKS_PER_NODE:-1}))}
  load_modules
  command -v "$rondo" >/dev/null ||
    refuse "there is no program '$rondo': run scripts/build, or set RONDO"
  export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1} # srun does not inherit the option.
  if [[ -n $mpi ]]; then export SLURM_MPI_TYPE=$mpi; fi
  export SLURM_EXPORT_ENV=ALL # After sbatch --export=NONE, the ranks would lose the modules.
}

# launch [SRUN-OPTION...] PROGRAM [ARGUMENT...]
launch() {
  # Binding GPUs to tasks would hide them from each other. A trap runs only during `wait`.
  srun --gpu-bind=none --kill-on-bad-exit=1 "$@" &
  local step=$! status
  while true; do
    signalled="" status=0
    wait "$step" || status=$?
    [[ -n $signalled ]] || return "$status"
  done
}

# study strong|weak ARGUMENT...: from one GPU to all of the job's, doubling.
study() {
  local ranks=$SLURM_NTASKS devices counts="" count
  devices=$((${SLURM_GPUS_ON_NODE:-0} * SLURM_JOB_NUM_NODES / ranks))
  devices=$((devices > 0 ? devices : 1))
  for ((count = 1; count < devices; count *= 2)); do counts+=$count,; done
  for ((count = 1; count < ranks; count *= 2)); do counts+=$((count * devices)),; done
  "$root/scripts/scaling" "$1" --launcher srun --rondo "$rondo" --devices "$devices" \
    --gpus "$counts$((ranks * devices))" --out "rondo-$job" "${@:2}"
}
