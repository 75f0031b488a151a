#!/bin/sh
# One element of a job array. Arguments: DIRECTORY FIRST_TASK LATENCY_SECONDS WORKER...
directory=$1
task_file=$1/$(($2 + SLURM_ARRAY_TASK_ID)).task
seconds_left=$3
shift 3
# A network file system may show this node the file later than the node that wrote it.
while [ ! -e "$task_file" ] && [ "$seconds_left" -gt 0 ]; do
  sleep 1
  seconds_left=$((seconds_left - 1))
done
exec >>"$directory/${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID.log" 2>&1
"$@" "$task_file"
status=$?
echo "task exit status $status"
exit "$status"
