#!/usr/bin/env bash
# What a site runs first. It tries every path that Rondo takes by default: on one node and on all,
# with a rank a node, a rank a GPU, and two ranks a GPU. All reproducible answers must have the same
# bits. Arguments go to `rondo info` and `rondo solve`:
#
#   slurm/submit slurm/self-test.sbatch
#
#SBATCH --job-name=rondo-self-test
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=00:20:00
set -euo pipefail
# This runs as a copy in a spool folder; the queue knows where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "$(readlink -f "${script%%.sbatch*}.sbatch")")/common.sh"
begin_job

out=rondo-$job
record=$out/self-test.txt
mkdir -p "$out"
workers=${SLURM_GPUS_ON_NODE:-$((SLURM_CPUS_ON_NODE > 1 ? 2 : 1))}
options=(--timeout 60)
# Where there are GPUs, falling back to the host is a failure.
if [[ -n ${SLURM_GPUS_ON_NODE:-} && -e /dev/nvidiactl ]]; then options+=(--backend cuda); fi
options+=("$@")
system=(--problem diffusion7:32 --rhs sin --precond amg)
failed=() first_answer=""

{
  date -u
  srun --version
  env | grep -E '^(NCCL_|CUDA_|SLURM_(MPI_TYPE|JOB_NUM_NODES|GPUS_ON_NODE|CPUS_ON_NODE)=)' | sort
  nvidia-smi --query-gpu=name,driver_version,compute_mode,memory.total --format=csv
  nvidia-smi topo -m
} >"$record" 2>&1 || true

# try NAME COMMAND [OPTION...]: on $nodes nodes with $tasks tasks each.
try() {
  local status=0 cores=$((SLURM_CPUS_ON_NODE / tasks))
  echo "== $1: rondo ${*:2}, on $nodes x $tasks ranks" | tee -a "$record"
  rm -f "$out/$1.json"
  launch --nodes="$nodes" --ntasks=$((nodes * tasks)) --ntasks-per-node="$tasks" \
    --cpus-per-task="$cores" "$rondo" "${@:2}" --json "$out/$1.json" >"$out/step" 2>&1 || status=$?
  tee -a "$record" <"$out/step"
  rm "$out/step"
  if [[ -e $out/$1.json ]]; then cat "$out/$1.json" >>"$record"; fi
  ((status == 0)) || failed+=("$1 (exit status $status);")
  return "$status"
}

# try_bits NAME X [OPTION...]
try_bits() {
  try "$1" solve "${system[@]}" --reproducible "${@:3}" --output "$out/$2" || return 0
  first_answer=${first_answer:-$2}
  cmp -s "$out/$first_answer" "$out/$2" || failed+=("$1 (its answer differs);")
}

# try_layout NAME NODES TASKS-A-NODE
try_layout() {
  local nodes=$2 tasks=$3 machine=(--devices $((workers / $3)) "${options[@]}")
  try "$1-info" info "${machine[@]}" || return 0
  try "$1-default" solve "${system[@]}" "${machine[@]}" || true
  try_bits "$1-solve" "$1-x.mtx" --loop replay "${machine[@]}"
  # Either of these may win the race that `auto` holds across nodes.
  [[ " ${options[*]} " != *" --transport"* ]] || return 0
  try_bits "$1-mpi" "$1-mpi-x.mtx" --transport mpi --loop while "${machine[@]}"
  if ((tasks == workers && nodes > 1)) && grep -q 'us over nccl' "$out/$1-info.json"; then
    try_bits "$1-nccl" "$1-nccl-x.mtx" --transport nccl "${machine[@]}"
  fi
}

try_layout node "$SLURM_JOB_NUM_NODES" 1
try_layout gpu "$SLURM_JOB_NUM_NODES" "$workers"
if ((SLURM_JOB_NUM_NODES > 1)); then
  try_layout one-node 1 1
  try_layout one-node-gpu 1 "$workers"
fi
if ((SLURM_CPUS_ON_NODE >= 2 * workers)); then
  nodes=$SLURM_JOB_NUM_NODES tasks=$((2 * workers))
  try_bits shared-gpus shared-gpus-x.mtx "${options[@]}"
fi

if ((${#failed[@]} > 0)); then
  verdict="self-test FAILED: ${failed[*]} please send us $record"
elif grep -q '"backend": "host"' "$out"/*-solve.json; then
  verdict="self-test passed on the host, with NO GPU tested; all of it is in $record"
else
  verdict="self-test passed; all of it is in $record"
fi
echo "$verdict" | tee -a "$record"
((${#failed[@]} == 0))
