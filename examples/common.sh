# Opens each example's `run`: $here is the example, $ESMC the compiler, and the working directory is temporary.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
ESMC=$(command -v "${ESMC:-esmc}") || { echo "put esmc on the PATH, or name it in ESMC" >&2; exit 1; }
ESMC=$(realpath "$ESMC")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
