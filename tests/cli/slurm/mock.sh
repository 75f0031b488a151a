#!/bin/sh
# sbatch, squeue or scancel, by the name that it is called with. Each squeue runs one pending job.
# The state is in the script's directory: a file in jobs/ holds a job's `STATE|REASON`. A test
# overrides the hooks in hooks.sh; $call counts the calls of the current program from 1.
mock=$(dirname "$0")
program=$(basename "$0")
echo "$*" >>"$mock/$program.calls"
call=$(($(wc -l <"$mock/$program.calls")))

before_sbatch() { :; }
after_sbatch() { :; }
before_squeue() { :; }
before_scancel() { :; }
run_job() { sh "$1" && echo 'COMPLETED|None' || echo 'FAILED|NonZeroExitCode'; }
fail() { echo "$program: error: $1" >&2 && exit 1; }
list_pending() { grep -rl '^PENDING' "$mock/jobs" | sort; }
# shellcheck source=/dev/null
. "$mock/hooks.sh"

case $program in
sbatch)
  while [ "$1" != --array ]; do shift; done
  indices=$(echo "$2" | tr , ' ')
  shift 2
  before_sbatch "$(echo "$indices" | wc -w)"
  for index in $indices; do
    echo "SLURM_ARRAY_JOB_ID=$call SLURM_ARRAY_TASK_ID=$index sh $(printf "'%s' " "$@")" >"$mock/${call}_$index.sh"
    echo 'PENDING|None' >"$mock/jobs/${call}_$index"
  done
  after_sbatch
  echo "$call"
  ;;
squeue)
  case $* in *--name*) ;; *) list_pending && exit ;; esac
  before_squeue
  job=$(list_pending | head -n 1)
  script=$mock/$(basename "$job").sh
  [ -z "$job" ] || run_job "$script" >"$job"
  for job in "$mock"/jobs/*; do
    [ ! -e "$job" ] || echo "$(basename "$job" | tr _ '|')|$(cat "$job")"
  done
  ;;
scancel)
  before_scancel
  list_pending | while read -r job; do echo 'CANCELLED|None' >"$job"; done
  ;;
esac
