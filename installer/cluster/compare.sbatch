#!/usr/bin/env bash
# One comparison as a Slurm array. Each task writes DIR/part-K.json; then a second job merges them:
#   job=$(sbatch --parsable --array=1-16 compare.sbatch DIR REFERENCE CANDIDATE... [OPTION...])
#   sbatch --dependency=afterok:$job --wrap 'quantloupe merge DIR/part-*.json --json report.json'
# QUANTLOUPE is the program, if it is not on the PATH. The array must count from 1.
#SBATCH --job-name=quantloupe
#SBATCH --mem=3G
set -euo pipefail
folder=$1
shift
mkdir -p "$folder"
# To run one part again, give its number as the array and the number of parts as PARTS.
status=0
"${QUANTLOUPE:-quantloupe}" compare "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" \
    --part "$SLURM_ARRAY_TASK_ID/${PARTS:-$SLURM_ARRAY_TASK_COUNT}" --json "$folder/part-$SLURM_ARRAY_TASK_ID.json" ||
    status=$?
# A tensor that cannot be read is a result, which the merge reports.
exit $((status == 1 ? 0 : status))
