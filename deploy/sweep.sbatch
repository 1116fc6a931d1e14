#!/usr/bin/env bash
# Starts Ray on the job's nodes and runs one sweep on it. From a workspace, with SturdyMT's environment active:
#   sbatch --nodes=4 --gpus-per-node=8 --time=2-0 sweep.sbatch methods cluster=32-gpus
# A requeued job starts a new Ray, and the sweep goes on from its checkpoints. See docs/deployment.md.
#SBATCH --job-name=sturdymt
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

fail() {
  echo "Error: $*" >&2
  exit 1
}

[[ -n ${SLURMD_NODENAME:-} && $# -gt 0 ]] || fail "Run this as: sbatch [OPTIONS] sweep.sbatch NAME [key=value ...]"
[[ -n ${STURDY_STORAGE:-} ]] || fail "Set STURDY_STORAGE to a path that every node sees, or to s3://BUCKET/PREFIX."
[[ -n ${MLFLOW_TRACKING_URI:-} ]] || fail "Set MLFLOW_TRACKING_URI to the address of an MLflow server."
command -v sturdy >/dev/null || fail "sturdy is not on PATH. Activate its environment before you call sbatch."

nodes=$SLURM_JOB_NUM_NODES
join_seconds=${STURDY_JOIN_SECONDS:-600}
step=(srun --export=ALL --overlap --whole --ntasks-per-node=1 --cpu-bind=none --wait=0)

# Nothing of an earlier attempt is used again: not its token, its ports or its folder.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled
export PYTHONUNBUFFERED=1
unset RAY_ADDRESS RAY_API_SERVER_ADDRESS
read -r ray_port job_port < <(python -c '
import socket
listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(listener.getsockname()[1] for listener in listeners))')
address=http://127.0.0.1:$job_port
# Not under TMPDIR: Ray's sockets live here, and a socket's path must be short.
scratch=/tmp/sturdy-$(python -c 'import secrets; print(secrets.token_hex(4))')
"${step[@]}" mkdir --mode=700 "$scratch"

# shellcheck disable=SC2317,SC2329  # the trap calls it
clean_up() {
  local started
  echo "Stopping Ray. SLURM will report its steps as killed."
  mapfile -t started < <(jobs -p)
  # Ending srun ends its step, with every process in it. `ray stop` would end the user's other clusters too.
  [[ ${#started[@]} -eq 0 ]] || kill "${started[@]}" 2>/dev/null || true
  wait
  # A job that is being pre-empted may start no more steps, and then only this node can be cleaned.
  "${step[@]}" --immediate=10 rm -rf "$scratch" 2>/dev/null || rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 143' TERM

# Ray's head asks three clouds' metadata services where it is, unless its home has ray_bootstrap_config.yaml. So it
# gets a home of its own, with links to the hidden files of the real one: ~/.aws, packages in ~/.local, and the rest.
mkdir "$scratch/home"
echo '{}' >"$scratch/home/ray_bootstrap_config.yaml"
for entry in "$HOME"/.[!.]*; do
  [[ ! -e $entry ]] || ln -s "$entry" "$scratch/home/"
done

# Waits for that many live nodes, and leaves their addresses in `joined`.
wait_for_nodes() {
  local deadline=$((SECONDS + join_seconds))
  while true; do
    mapfile -t joined < <(
      ray list nodes --address="$address" --filter=state=ALIVE --limit=10000 --format=yaml 2>/dev/null |
        sed -n 's/^[ -]*node_ip: //p'
    )
    [[ ${#joined[@]} -lt $1 ]] || return 0
    for pid in "${steps[@]}"; do
      kill -0 "$pid" 2>/dev/null || fail "Ray did not start. Its messages are above."
    done
    [[ $SECONDS -lt $deadline ]] ||
      fail "Only ${#joined[@]} of $nodes nodes joined in $join_seconds s. Check that they can reach each other," \
        "or raise STURDY_JOIN_SECONDS."
    sleep 1
  done
}

"${step[@]}" --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" env HOME="$scratch/home" \
  ray start --block --head --port="$ray_port" --temp-dir="$scratch" \
  --include-dashboard=true --dashboard-host=127.0.0.1 --dashboard-port="$job_port" &
steps=($!)
wait_for_nodes 1

if [[ $nodes -gt 1 ]]; then
  "${step[@]}" --nodes=$((nodes - 1)) --ntasks=$((nodes - 1)) --exclude="$SLURMD_NODENAME" \
    ray start --block --address="${joined[0]}:$ray_port" --temp-dir="$scratch" &
  steps+=($!)
  wait_for_nodes "$nodes"
fi

# In the background, because bash runs no trap while a command is in the foreground.
sturdy sweep "$@" --address "$address" &
sweep=$!
while kill -0 "$sweep" 2>/dev/null; do
  kill -0 "${steps[0]}" 2>/dev/null || fail "Ray's head stopped. Submit the same command again to go on."
  sleep 1
done
wait "$sweep"
