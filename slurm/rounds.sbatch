#!/usr/bin/env bash
# A job of rounds that may outlast its time limit. Slurm warns it with SIGUSR1; it then stops,
# requeues itself, and goes on from its state. The arguments are those of `rondo solve`:
#
#   slurm/submit --nodes=2 slurm/rounds.sbatch --problem heat:512 --rounds 100000 --output T.petsc
#
#SBATCH --job-name=rondo-rounds
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# This runs as a copy in a spool folder; the queue knows where the original is.
script=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%o)
# shellcheck source=slurm/common.sh
source "$(dirname "$(readlink -f "${script%%.sbatch*}.sbatch")")/common.sh"
begin_job

state=$("$rondo" solve --print=state "$@")
report=$("$rondo" solve --print=json "$@")
state=${state:-rondo-$job.state}
report=${report:-rondo-$job.json}
[[ $report != - ]] || refuse "this job reads its own report: give --json a file, or leave it out"

finished_rounds() { find "$(readlink -m -- "$state")/rounds" -name '*.json' 2>/dev/null | wc -l || true; }
report_stamp() { stat --dereference --format='%i %y' -- "$report" 2>/dev/null || true; }

rounds_before=$(finished_rounds)
stamp_before=$(report_stamp)
status=0
launch "$rondo" solve "$@" --state="$state" --json="$report" || status=$?

# A report that an earlier run left says nothing of this one.
if [[ $(report_stamp) == "$stamp_before" ]] || ! grep -q '"status": "stopped"' <"$report"; then
  exit "$status"
fi
rounds=$(finished_rounds)
say "stopped with $rounds rounds kept in $state"
# scancel stops the ranks too, and Slurm would requeue even a cancelled job.
[[ $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]] || exit 4
if ((rounds == rounds_before && ${SLURM_RESTART_COUNT:-0} > 0)); then
  say "no round finished in this run; submit the job again with more --time and that --state"
  exit 4
fi
say "requeuing job $job"
scontrol requeue "$job" || exit 4
